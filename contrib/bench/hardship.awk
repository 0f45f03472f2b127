# Prints one table of contrib/hardship from lines of "STACK FIGURE VALUE", in rising order of value.
# `trial` names it, `stacks` lists the columns, and `rate` is the bottleneck's, in Mb/s.

{ sample[$1, $2, ++count[$1, $2]] = $3 }

function median(stack, figure,    n) {
  n = count[stack, figure]
  return (sample[stack, figure, int((n + 1) / 2)] + sample[stack, figure, int(n / 2) + 1]) / 2
}

# `sign` is 1 if more is better, and otherwise -1. Zero if neither was measured.
function better_tcp(figure, sign,    ob1, ucx) {
  ob1 = median("ob1", figure)
  ucx = median("ucx", figure)
  if (!ob1 || !ucx) return ob1 + ucx
  return sign * ob1 > sign * ucx ? ob1 : ucx
}

function row(label, figure, format, scale,    i, stack) {
  printf "%-40s", label
  for (i = 1; i <= columns; i++) {
    stack = order[i]
    printf "%28s", sprintf(format " (" format "-" format ")", scale * median(stack, figure),
                           scale * sample[stack, figure, 1],
                           scale * sample[stack, figure, count[stack, figure]])
  }
  print ""
}

function judge(label, figure, divisor, relation, target,    value, met) {
  if (!count["roceway", figure] || !divisor) return
  value = median("roceway", figure) / divisor
  if (relation == "below") met = value < target
  else met = relation == "at most" ? value <= target : value >= target
  printf "  %s: %.3f (%s %s: %s)\n", label, value, relation, target, met ? "met" : "MISSED"
}

END {
  columns = split(stacks, order, " ")
  printf "\n%-40s", trial ": median (lowest-highest)"
  for (i = 1; i <= columns; i++) printf "%28s", order[i]
  print ""
  link = rate / 8
  if (trial == "loss") {
    row("8 B latency, mean, us", "mean", "%.1f", 1)
    row("8 B latency, 99.9th percentile, us", "p999", "%.0f", 1)
    row("1 MiB bandwidth, MB/s", "bandwidth", "%.0f", 1)
    judge("Mean latency over the better TCP's", "mean", better_tcp("mean", -1), "at most", 0.02)
    judge("Bandwidth over the better TCP's", "bandwidth", better_tcp("bandwidth", 1), "at least", 0.8)
    exit
  }
  if (trial == "share") {
    row("MPI's part of the bottleneck, %", "mpi", "%.1f", 100 / link)
    row("Plain TCP's part, %", "tcp", "%.1f", 100 / link)
    row("Frames dropped, %", "dropped", "%.2f", 1)
    judge("Left to TCP", "tcp", link, "at least", 0.25)
    exit
  }
  row("Goodput, % of the bottleneck", "goodput", "%.1f", 100 / link)
  row("Slowest sender, in fair shares", "least", "%.2f", 1)
  row("Fastest sender, in fair shares", "most", "%.2f", 1)
  row("8 B round trip, median, us", "p50", "%.0f", 1)
  row("8 B round trip, 99th percentile, us", "p99", "%.0f", 1)
  row("Frames dropped, %", "dropped", "%.2f", 1)
  if (trial == "mark") row("Frames marked", "marked", "%.0f", 1)
  judge("Goodput", "goodput", link, "at least", 0.9)
  judge("Slowest sender", "least", 1, "at least", 0.8)
  judge("Fastest sender", "most", 1, "at most", 1.2)
  judge("99th percentile over the better TCP's", "p99", better_tcp("p99", -1), "below", 1)
}
