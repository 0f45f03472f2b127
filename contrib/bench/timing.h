// How the MPI programs of contrib/race time what they repeat.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>

#include "contrib/bench/turns.h"

// Seconds for one of so many calls of `step`, by rank 0's clock.
template <typename Step>
double time_calls(std::int64_t calls, const Step& step) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (std::int64_t i = 0; i < calls; ++i) step();
  double elapsed = MPI_Wtime() - start;
  MPI_Bcast(&elapsed, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return elapsed / static_cast<double>(calls);
}

// How many calls fit in `seconds`. Finding that out is the warm-up.
template <typename Step>
std::int64_t calls_in(double seconds, const Step& step) {
  time_calls(1, step);  // Connects, and touches every buffer.
  for (std::int64_t calls = 1;; calls *= 2) {
    const double each = time_calls(calls, step);
    if (each * static_cast<double>(calls) >= seconds / 10) {
      return std::max<std::int64_t>(2, static_cast<std::int64_t>(seconds / each));
    }
  }
}

// The mean seconds for one call, over about `seconds`.
template <typename Step>
double time_step(double seconds, const Step& step) {
  return time_calls(calls_in(seconds, step), step);
}

// The same in turns, each of which begins with a warm-up of a tenth.
template <typename Step>
double time_step(const Turns& turns, double seconds, const Step& step) {
  const std::int64_t calls = std::max<std::int64_t>(1, calls_in(seconds, step) / Turns::kPerFigure);
  double sum = 0;
  for (int turn = 0; turn < Turns::kPerFigure; ++turn) {
    turns.yield();
    if (calls >= 10) time_calls(calls / 10, step);
    sum += time_calls(calls, step);
  }
  return sum / Turns::kPerFigure;
}
