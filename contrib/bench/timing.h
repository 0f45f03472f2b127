// How the MPI programs of contrib/race time what they repeat.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>

// Seconds for one call of `step`, by rank 0's clock. The warm-up also finds how many calls fit.
template <typename Step>
double time_step(double seconds, const Step& step) {
  const auto run = [&step](std::int64_t calls) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (std::int64_t i = 0; i < calls; ++i) step();
    double elapsed = MPI_Wtime() - start;
    MPI_Bcast(&elapsed, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return elapsed / static_cast<double>(calls);
  };
  run(1);  // Connects, and touches every buffer.
  double each = 0;
  for (std::int64_t calls = 1;; calls *= 2) {
    each = run(calls);
    if (each * static_cast<double>(calls) >= seconds / 10) break;
  }
  return run(std::max<std::int64_t>(2, static_cast<std::int64_t>(seconds / each)));
}
