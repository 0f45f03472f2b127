# After medians.awk: prints the table of the heat of contrib/race that `heat` names.

function print_row(label, roceway, ob1, ucx, udp, to_peer, to_udp,    line) {
  line = sprintf("%-" (heat ~ /^all-sizes/ ? 36 : 30) "s%9s%9s%9s%9s  %-31s%s", label, roceway, ob1, ucx, udp, to_peer, to_udp)
  sub(/ +$/, "", line)
  print line
}

function cell(stack, figure,    value) {
  value = median(stack, figure)
  return value || count[stack, figure] ? sprintf(value < 100 ? "%.3g" : "%.0f", value) : ""
}

function judged(value, target) {
  return sprintf(value < 0.1 ? "%.4f" : "%.2f", value) (target && !no_targets ? " " verdict(value, target) : "")
}

function ratio(figure, divisor, target) {
  return divisor && count["roceway", figure] ? judged(median("roceway", figure) / divisor, target) : ""
}

# `sign` is 1 if more is better. The fourth stack is bare UDP, or Roceway with coll/tuned.
function row(label, figure, sign, peer_target, fourth_target) {
  print_row(label, cell("roceway", figure), cell("ob1", figure), cell("ucx", figure),
            cell(fourth, figure), ratio(figure, better_peer(figure, sign), peer_target),
            ratio(figure, median(fourth, figure), fourth_target))
}

# For a figure whose target is not a ratio.
function own_row(label, figure, target) {
  print_row(label, cell("roceway", figure), cell("ob1", figure), cell("ucx", figure), "",
            count["roceway", figure] && !no_targets ? verdict(median("roceway", figure), target) : "")
}

function pair_rows(latency, udp_latency, bandwidth, udp_bandwidth, rate) {
  row("8 B latency, us", "latency", -1, latency, udp_latency)
  row("1 MiB bandwidth, MB/s", "bandwidth", 1, bandwidth, udp_bandwidth)
  row("8 B messages, millions/s", "rate", 1, rate)
}

function size_rows(    size, logarithms, sizes) {
  for (size = 1; size <= 4194304; size *= 2) {
    row(size_name(size) " latency, us", "latency-" size, -1, "at most 1")
    if (size < 1024 || !count["roceway", "latency-" size] || !better_peer("latency-" size, -1)) continue
    logarithms += log(median("roceway", "latency-" size) / better_peer("latency-" size, -1))
    sizes++
  }
  if (sizes) print_row("  Geometric mean from 1 KiB", "", "", "", "", judged(exp(logarithms / sizes), "at most 0.85"))
  for (size = 1; size <= 4194304; size *= size < 1024 ? 4 : 2) {
    row(size_name(size) " bandwidth, MB/s", "bandwidth-" size, 1,
        size >= 65536 ? "at least 1.3" : size >= 4096 ? "at least 1" : "")
  }
}

function crowd_rows(    sizes, i, target) {
  target = tolower(ENVIRON["ROCEWAY_ENDPOINTS"]) ~ /^(rc|ud)$/ ? "at most 1.5" : "at most 1"
  row("First contact of 108, ms", "contact-108", -1, "at most 1.25")
  row("First contact of 48, ms", "contact-48", -1)
  split("8 1000 16000 65536", sizes, " ")
  for (i = 1; i <= 4; i++) row("All-to-all of " sizes[i] " B, ms", "alltoall-" sizes[i], -1, target)
  for (i = 1; i <= 4; i++) row("  " sizes[i] " B once more, ms", "again-" sizes[i], -1, target)
  row("47 ranks to one, ms", "incast", -1, "at most 1")
  row("  While they nap, ms", "incast-napping", -1, "at most 1")
  print "Packets that carry no data, %"
  for (i = 1; i <= 4; i++) own_row("  All-to-all of " sizes[i] " B", "alltoall-" sizes[i] "-control", "at most 20")
  for (i = 1; i <= 4; i++) own_row("  " sizes[i] " B once more", "again-" sizes[i] "-control", "at most 20")
  own_row("  47 ranks to one", "incast-control", "at most 20")
}

function collective_rows(    names, i, size) {
  split("allreduce alltoall bcast", names, " ")
  for (i = 1; i <= 3; i++) {
    for (size = 8; size <= 65536; size *= 8192) {
      row(size_name(size) " " names[i] ", us", names[i] "-" size, -1, "at most 1")
    }
  }
}

function collective_size_rows(    names, kinds, i, form, size, figure) {
  kinds = split("allreduce reduce bcast reduce-scatter reduce-scatter-block allgather allgatherv alltoall " \
                "alltoallv alltoallw gather gatherv scatter scatterv", names, " ")
  for (form = 0; form <= 1; form++) {
    row((form ? "i" : "") "barrier, us", (form ? "i" : "") "barrier-0", -1, "at most 1.05")
    for (i = 1; i <= kinds; i++) {
      for (size = 4; size <= 1048576; size *= 4) {
        figure = (form ? "i" : "") names[i]
        row(size_name(size) " " figure ", us", figure "-" size, -1, "at most 1.05")
      }
    }
  }
}

function communicator_rows() {
  row("The first MPI_Comm_dup, us", "first-dup", -1, "", "at most 1.1")
  row("MPI_Comm_dup and free, us", "dup", -1, "", "at most 1.1")
  row("MPI_Comm_split and free, us", "split", -1, "", "at most 1.1")
  row("  With a barrier on it, us", "split-and-use", -1, "", "at most 1.1")
}

END {
  print ""
  fourth = heat ~ /allreduce|two-levels|all-sizes/ ? "roceway-tuned" : "udp"
  print_row(heat, "Roceway", "ob1", "UCX", fourth == "udp" ? "Bare UDP" : "^roceway", "Over the better peer",
            fourth == "udp" ? "Over bare UDP" : "Over coll ^roceway")
  if (heat ~ /^(pair|mtu-1500|capped|plain)$/) {
    pair_rows("at most 0.8", "at most 1.15", "at least 1.3", "", "at least 10")
  }
  if (heat == "no-offload") pair_rows()
  if (heat == "one-host") pair_rows("at most 1.05", "", "at least 0.95")
  if (heat == "sizes") size_rows()
  if (heat == "patterns") {
    row("Halo of 2 KiB faces, us", "halo-small", -1, "at most 0.6")
    row("Halo of 32 KiB faces, us", "halo-large", -1, "at most 0.9")
    row("Changing bursts, us", "bursts", -1)
    row("Send 32 KiB and compute, us", "wavefront", -1, "at most 1")
    row("Transpose of 1 MiB, us", "transpose", -1, "at most 0.9")
  }
  if (heat == "crowd") crowd_rows()
  if (heat == "throng") row("First contact of 216, ms", "contact-216", -1, "at most 1.25")
  if (heat == "long-runs") {
    row("LAMMPS melt, s", "lammps", -1, "below 1")
    row("GROMACS water, s", "gromacs", -1, "below 1")
    row("ScaLAPACK's LU test, s", "lu", -1, "below 1")
  }
  if (heat == "collectives") collective_rows()
  if (heat == "allreduce") {
    row("1 MiB allreduce, us", "allreduce-1048576", -1, "at most 0.8")
    row("64 MiB allreduce, us", "allreduce-67108864", -1, "at most 0.8")
    communicator_rows()
  }
  if (heat == "iallreduce") {
    row("4 MiB MPI_Iallreduce alone, us", "alone", -1)
    row("With computation, us", "step", -1, "at most 0.65")
  }
  if (heat == "two-levels") {
    row("Barrier, us", "barrier-0", -1, "at most 0.7")
    row("8 B allreduce, us", "allreduce-8", -1, "at most 0.7")
    row("8 B all-to-all, us", "alltoall-8", -1, "at most 0.4")
    row("128 B all-to-all, us", "alltoall-128", -1, "at most 0.4")
    row("1 KiB all-to-all, us", "alltoall-1024", -1, "at most 0.4")
    communicator_rows()
  }
  if (heat ~ /^all-sizes/) collective_size_rows()
  if (heat == "one-sided") {
    row("8 B put and flush, us", "put", -1, "at most 0.95")
    row("8 B get and flush, us", "get", -1, "at most 0.7")
    row("Fetch-and-op and flush, us", "fetch", -1, "at most 0.7")
    row("Lock, get, unlock, ms", "busy", -1, "at most 0.005")
    own_row("Computing beside a window", "idle", "below 1.01")
    own_row("Other threads' share", "others", "below 0.01")
  }
  if (heat == "overlap") {
    row("4 MiB transfer alone, ms", "transfer", -1)
    own_row("Hidden, %", "hidden", "at least 80")
  }
  if (heat == "start") {
    row("MPI_Init and MPI_Finalize, ms", "start", -1)
    print_row("  Over UCX", "", "", "", "", ratio("start", median("ucx", "start"), "at most 1"))
  }
  if (heat == "applications") {
    row("HPC Challenge, s", "hpcc", -1, "at most 1")
    row("  MPIRandomAccess, MUP/s", "updates", 1, "at least 1.1")
    row("  Random ring latency, us", "ring", -1, "at most 0.9")
    row("LAMMPS melt, s", "lammps", -1, "at most 1")
    row("ScaLAPACK's LU test, s", "lu", -1, "at most 1")
    row("  Its Cholesky test, s", "llt", -1, "at most 1")
    row("  Its QR test, s", "qr", -1, "at most 1")
  }
}
