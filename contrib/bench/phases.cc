// Measures parts of an MPI program on two ranks. Prints "FIGURE VALUE" lines.
//   phases SECONDS collectives   by the OSU benchmarks' method, in microseconds
//   phases SECONDS overlap       a 4 MiB transfer in milliseconds, and the percentage that hides
//   phases SECONDS start         MPI_Init and MPI_Finalize together, in milliseconds
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "contrib/bench/timing.h"
#include "contrib/bench/traffic.h"
#include "contrib/bench/world.h"

namespace {

double wall_seconds() {
  return std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

void expect_all(const std::vector<int>& values, int expected) {
  if (std::ranges::all_of(values, [expected](int value) { return value == expected; })) return;
  std::fputs("phases: a result is wrong\n", stderr);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

// The mean over both ranks of the time in the call. A barrier parts it from the next.
template <typename Call>
void time_collective(const Turns& turns, int rank, double seconds, const char* name, int bytes,
                     const Call& call) {
  double inside = 0;
  double calls = 0;
  call();
  time_step(turns, seconds, [&] {
    const double start = MPI_Wtime();
    call();
    inside += MPI_Wtime() - start;
    ++calls;
    MPI_Barrier(MPI_COMM_WORLD);
  });
  MPI_Allreduce(MPI_IN_PLACE, &inside, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%s-%d %.3f\n", name, bytes, inside / calls / 2 * 1e6);
}

void time_collectives(const Turns& turns, int rank, double seconds, int bytes) {
  const int count = bytes / static_cast<int>(sizeof(int));
  const std::vector<int> out(2 * static_cast<std::size_t>(count), 3);
  std::vector<int> in(count);
  time_collective(turns, rank, seconds, "allreduce", bytes, [&] {
    MPI_Allreduce(out.data(), in.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  });
  expect_all(in, 6);
  in.resize(out.size());
  time_collective(turns, rank, seconds, "alltoall", bytes, [&] {
    MPI_Alltoall(out.data(), count, MPI_INT, in.data(), count, MPI_INT, MPI_COMM_WORLD);
  });
  expect_all(in, 3);
  in.assign(count, rank + 7);
  time_collective(turns, rank, seconds, "bcast", bytes,
                  [&] { MPI_Bcast(in.data(), count, MPI_INT, 0, MPI_COMM_WORLD); });
  expect_all(in, 7);
}

// Each rank computes for as long as the transfer takes alone, with no MPI call in that time.
void time_overlap(int rank, double seconds) {
  std::vector<int> data((4 << 20) / sizeof(int), rank + 7);
  const auto transfer_while_computing = [&](long steps) {
    const auto count = static_cast<int>(data.size());
    MPI_Request request = MPI_REQUEST_NULL;
    rank == 0 ? MPI_Isend(data.data(), count, MPI_INT, 1, 0, MPI_COMM_WORLD, &request)
              : MPI_Irecv(data.data(), count, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    compute(steps);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
  };
  const auto only_compute = [](long steps) {
    compute(steps);
    MPI_Barrier(MPI_COMM_WORLD);
  };
  constexpr long kTrial = 1'000'000;
  const double transfer = time_step(seconds, [&] { transfer_while_computing(0); });
  const auto steps =
      static_cast<long>(kTrial * transfer / time_step(seconds, [&] { only_compute(kTrial); }));
  const double work = time_step(seconds, [&] { only_compute(steps); });
  const double both = time_step(seconds, [&] { transfer_while_computing(steps); });
  expect_all(data, 7);
  if (rank != 0) return;
  std::printf("transfer %.3f\nhidden %.1f\n", transfer * 1e3, 100 - 100 * (both - work) / transfer);
}

}  // namespace

int main(int argc, char** argv) {
  const double start = wall_seconds();
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  const double seconds = argc == 3 ? std::strtod(argv[1], nullptr) : 0;
  const std::string_view mode = world_size() == 2 && seconds > 0 ? argv[2] : "";
  if (mode == "collectives") {
    const Turns turns{rank};
    for (const int bytes : {8, 65536}) time_collectives(turns, rank, seconds, bytes);
  } else if (mode == "overlap") {
    time_overlap(rank, seconds);
  } else if (mode != "start") {
    exit_with_usage("mpirun -np 2 phases SECONDS collectives|overlap|start");
  }
  MPI_Finalize();
  if (mode == "start" && rank == 0) std::printf("start %.1f\n", (wall_seconds() - start) * 1e3);
}
