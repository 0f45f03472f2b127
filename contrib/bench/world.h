// What each MPI program of the benchmarks asks as it starts, after MPI_Init.
#pragma once

#include <mpi.h>

#include <cstdio>
#include <cstdlib>

inline int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

inline int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

// Ends the job. Every rank must call this.
[[noreturn]] inline void exit_with_usage(const char* usage) {
  if (world_rank() == 0) std::fprintf(stderr, "usage: %s\n", usage);
  MPI_Finalize();
  std::exit(2);
}
