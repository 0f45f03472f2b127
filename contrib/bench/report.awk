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
  return (figure != "bandwidth" && figure != "rate") == (ob1 < ucx) ? ob1 : ucx
}

function ratio_to(other, figure, relation, target) {
  return other ? verdict(median("roceway", figure) / other, "%.2f", relation, target) : ""
}

function verdict(ratio, f, relation, target,    met) {
  if (!judged) return sprintf(f, ratio)
  if (relation == "below") met = ratio < target
  else met = relation == "at most" ? ratio <= target : ratio >= target
  return sprintf(f " (%s %s: %s)", ratio, relation, target, met ? "met" : "MISSED")
}

function print_trimmed(line) {
  sub(/ +$/, "", line)
  print line
}

function print_ratios(label, tcp, udp) {
  print_trimmed(sprintf("%-26s%-32s%s", label, tcp, udp))
}

function print_one_sided(    row, i, s) {
  format["put"] = format["get"] = format["fetch"] = "%.1f"
  format["busy"] = "%.2f"
  row = "%-26s%-20s%-20s%-20s%s"
  print ""
  print_trimmed(sprintf(row, "8 B, and a flush", "Put, us", "Get, us", "Fetch-and-op, us",
                        "Lock, get, unlock, ms"))
  for (i = 1; i <= n; i++) {
    s = order[i]
    print_trimmed(sprintf(row, title[s], median_and_range(s, "put"), median_and_range(s, "get"),
                          median_and_range(s, "fetch"), median_and_range(s, "busy")))
  }
  print "Medians (lowest-highest). For the last, the target computes for a second."
  if (!median("roceway", "put")) return

  if (better_tcp("put")) {
    print ""
    print_ratios("Roceway divided by", "the better TCP stack")
    print_ratios("Put and flush", ratio_to(better_tcp("put"), "put", "at most", 0.95))
    print_ratios("Get and flush", ratio_to(better_tcp("get"), "get", "at most", 0.7))
    print_ratios("Fetch-and-op and flush", ratio_to(better_tcp("fetch"), "fetch", "at most", 0.7))
    print_ratios("Lock, get, unlock",
                 verdict(median("roceway", "busy") / better_tcp("busy"), "%.4f", "at most", 0.005))
  }
  print ""
  print "A compute loop under Roceway, with a window open"
  print_ratios("Time, against no window", verdict(median("roceway", "idle"), "%.4f", "below", 1.01))
  print_ratios("Other threads' share", verdict(median("roceway", "others"), "%.4f", "below", 0.01))
}

END {
  title["roceway"] = "Roceway"
  title["ob1"] = "Open MPI, ob1 over TCP"
  title["ucx"] = "Open MPI, UCX over TCP"
  title["udp"] = "Bare UDP"
  n = split(stacks, order, " ")
  if (count[order[1], "put"]) {
    print_one_sided()
    exit
  }
  format["latency"] = format["rate"] = "%.2f"
  format["bandwidth"] = "%.0f"

  row = "%-26s%-22s%-24s%s"
  print ""
  print_trimmed(sprintf(row, "Median (lowest-highest)", "8 B latency, us", "1 MiB bandwidth, MB/s",
                        "8 B messages, millions/s"))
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
