# Prints the tables of contrib/race from lines of "STACK FIGURE VALUE", in rising order of value.
# `stacks` lists the rows, and `judged` says whether the targets apply.

{ sample[$1, $2, ++count[$1, $2]] = $3 }

# Zero if it was not measured.
function median(stack, figure,    n) {
  n = count[stack, figure]
  return (sample[stack, figure, int((n + 1) / 2)] + sample[stack, figure, int(n / 2) + 1]) / 2
}

function median_and_range(stack, figure,    f) {
  if (!count[stack, figure]) return ""
  f = format[figure]
  return sprintf(f " (" f "-" f ")", median(stack, figure), sample[stack, figure, 1],
                 sample[stack, figure, count[stack, figure]])
}

function better_tcp(figure,    ob1, ucx) {
  ob1 = median("ob1", figure)
  ucx = median("ucx", figure)
  if (!ob1 || !ucx) return ob1 + ucx
  return (figure == "latency") == (ob1 < ucx) ? ob1 : ucx
}

function ratio_to(other, figure, relation, target,    ratio, met) {
  if (!other) return ""
  ratio = median("roceway", figure) / other
  if (!judged) return sprintf("%.2f", ratio)
  if (relation == "below") met = ratio < target
  else met = relation == "at most" ? ratio <= target : ratio >= target
  return sprintf("%.2f (%s %s: %s)", ratio, relation, target, met ? "met" : "MISSED")
}

function print_trimmed(line) {
  sub(/ +$/, "", line)
  print line
}

function print_ratios(label, tcp, udp) {
  print_trimmed(sprintf("%-26s%-32s%s", label, tcp, udp))
}

END {
  title["roceway"] = "Roceway"
  title["ob1"] = "Open MPI, ob1 over TCP"
  title["ucx"] = "Open MPI, UCX over TCP"
  title["udp"] = "Bare UDP"
  format["latency"] = format["rate"] = "%.2f"
  format["bandwidth"] = "%.0f"

  row = "%-26s%-22s%-24s%s"
  print ""
  print_trimmed(sprintf(row, "Median (lowest-highest)", "8 B latency, us", "1 MiB bandwidth, MB/s",
                        "8 B messages, millions/s"))
  n = split(stacks, order, " ")
  for (i = 1; i <= n; i++) {
    print_trimmed(sprintf(row, title[order[i]], median_and_range(order[i], "latency"),
                          median_and_range(order[i], "bandwidth"),
                          median_and_range(order[i], "rate")))
  }
  if (n == 1 || !median("roceway", "latency")) exit

  print ""
  print_ratios("Roceway divided by", better_tcp("latency") ? "the better TCP stack" : "",
               median("udp", "latency") ? "bare UDP" : "")
  print_ratios("8 B latency", ratio_to(better_tcp("latency"), "latency", "below", 1),
               ratio_to(median("udp", "latency"), "latency", "at most", 1.25))
  print_ratios("1 MiB bandwidth", ratio_to(better_tcp("bandwidth"), "bandwidth", "at least", 0.9),
               ratio_to(median("udp", "bandwidth"), "bandwidth", "at least", 0.6))
  print_ratios("8 B messages a second", ratio_to(better_tcp("rate"), "rate", "at least", 5), "")
}
