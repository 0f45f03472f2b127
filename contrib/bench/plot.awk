# After medians.awk: draws latency and bandwidth against message size as SVG, on logarithmic axes.

function log10(value) { return log(value) / log(10) }

function floor(value) { return value == int(value) || value > 0 ? int(value) : int(value) - 1 }

function x_of(power) { return left + power * width / 22 }

function y_of(decade) { return top + height * (highest - decade) / (highest - lowest) }

function text(x, y, anchor, words) {
  printf "<text x='%.0f' y='%.0f' text-anchor='%s'>%s</text>\n", x, y, anchor, words
}

function grid_line(path) { printf "<path d='%s' stroke='#ddd'/>\n", path }

function curve(stack, points) {
  printf "<polyline points='%s' fill='none' stroke-width='2' %s/>\n", points, style[stack]
}

function find_decades(figure,    i, power, value) {
  lowest = 99
  highest = -99
  for (i = 1; i <= 4; i++) {
    for (power = 0; power <= 22; power++) {
      if (!(value = median(order[i], figure "-" 2 ^ power))) continue
      if (floor(log10(value)) < lowest) lowest = floor(log10(value))
      if (floor(log10(value)) >= highest) highest = floor(log10(value)) + 1
    }
  }
}

function panel(figure, title,    i, power, decade, value, points) {
  find_decades(figure)
  text(left + width / 2, top - 12, "middle", title)
  for (decade = lowest; decade <= highest; decade++) {
    grid_line(sprintf("M%d %.0fh%d", left, y_of(decade), width))
    text(left - 6, y_of(decade) + 4, "end", 10 ^ decade)
  }
  for (power = 2; power <= 22; power += 4) {
    grid_line(sprintf("M%.0f %dv%d", x_of(power), top, height))
    text(x_of(power), top + height + 16, "middle", size_name(2 ^ power))
  }
  for (i = 4; i >= 1; i--) {
    points = ""
    for (power = 0; power <= 22; power++) {
      value = median(order[i], figure "-" 2 ^ power)
      if (value) points = points sprintf("%.1f,%.1f ", x_of(power), y_of(log10(value)))
    }
    if (points) curve(order[i], points)
  }
}

END {
  split("roceway ob1 ucx udp", order, " ")
  split("Roceway,ob1 over TCP,UCX over TCP,Bare UDP", titles, ",")
  style["roceway"] = "stroke='#d55e00'"
  style["ob1"] = "stroke='#0072b2'"
  style["ucx"] = "stroke='#009e73'"
  style["udp"] = "stroke='#666' stroke-dasharray='4 3'"
  top = 32
  width = 380
  height = 300
  print "<svg xmlns='http://www.w3.org/2000/svg' width='940' height='390' font-family='sans-serif'",
        "font-size='12'>\n<rect width='940' height='390' fill='white'/>"
  left = 60
  panel("latency", "Latency, µs")
  left = 530
  panel("bandwidth", "Bandwidth, MB/s")
  for (i = 1; i <= 4; i++) {
    curve(order[i], sprintf("%d,372 %d,372", 40 + 150 * i, 65 + 150 * i))
    text(72 + 150 * i, 376, "start", titles[i])
  }
  print "</svg>"
}
