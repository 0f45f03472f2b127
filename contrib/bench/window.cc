// Measures one-sided calls of 8 bytes from rank 0 to rank 1, and what an idle window costs.
//   mpirun -np 2 window SECONDS
// SECONDS is the time for each figure. Prints "put", "get" and "fetch" (each with its flush, in
// microseconds, by the method of OSU's programs), "busy" (lock, get and unlock while the target
// computes for a second, in milliseconds), "idle" (a compute loop's time with a window open, over
// its time with none) and "others" (the processor time of the other threads, over that loop's).
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "contrib/bench/timing.h"
#include "contrib/bench/world.h"

namespace {

void check(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "window: %s is wrong\n", what);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

double read_clock(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

// Returns the seconds that it took.
double compute(std::int64_t steps) {
  const double start = read_clock();
  volatile std::uint64_t state = 1;
  for (std::int64_t i = 0; i < steps; ++i) state = state * 6'364'136'223'846'793'005 + 1;
  return read_clock() - start;
}

// Returns the steps that it made.
std::int64_t compute_for(double seconds) {
  constexpr std::int64_t kSteps = 10'000;
  std::int64_t steps = 0;
  for (const double end = read_clock() + seconds; read_clock() < end; steps += kSteps) {
    compute(kSteps);
  }
  return steps;
}

MPI_Win open_window() {
  std::int64_t* memory = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(sizeof *memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&memory),
                   &window);
  return window;
}

// Each figure's values are checked by the next. Returns what is in the window.
std::int64_t print_latencies(int rank, double seconds, MPI_Win window) {
  const auto print = [&](const char* name, const auto& access) {
    const double each = time_step(seconds, [&] {
      if (rank != 0) return;
      access();
      MPI_Win_flush(1, window);
    });
    if (rank == 0) std::printf("%s %.3f\n", name, each * 1e6);
  };
  const std::int64_t one = 1;
  std::int64_t value = 0;
  std::int64_t seen = 0;
  if (rank == 0) MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
  print("put", [&] { MPI_Put(&++value, 1, MPI_INT64_T, 1, 0, 1, MPI_INT64_T, window); });
  print("get", [&] { MPI_Get(&seen, 1, MPI_INT64_T, 1, 0, 1, MPI_INT64_T, window); });
  check(seen == value, "what was put or got");
  print("fetch", [&] {
    MPI_Fetch_and_op(&one, &seen, MPI_INT64_T, 1, 0, MPI_SUM, window);
    ++value;
  });
  if (rank == 0) {
    check(seen == value - 1, "the sum");
    MPI_Win_unlock(1, window);
  }
  return value;
}

void print_busy(int rank, std::int64_t expected, MPI_Win window) {
  MPI_Barrier(MPI_COMM_WORLD);
  compute_for(rank == 0 ? 0.1 : 1);
  if (rank != 0) return;
  std::int64_t seen = 0;
  const double start = read_clock();
  MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
  MPI_Get(&seen, 1, MPI_INT64_T, 1, 0, 1, MPI_INT64_T, window);
  MPI_Win_unlock(1, window);
  std::printf("busy %.4f\n", (read_clock() - start) * 1e3);
  check(seen == expected, "what was got");
}

void print_share_of_others(int rank, double seconds) {
  const auto others = [] {
    return read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);
  };
  MPI_Barrier(MPI_COMM_WORLD);
  const double before = others();
  compute_for(seconds);
  if (rank == 0) std::printf("others %.6f\n", std::max(0.0, others() - before) / seconds);
}

// A machine's speed drifts, so short loops with and without a window take turns.
void print_slowdown(int rank, double seconds) {
  std::array<double, 21> ratios{};
  const std::int64_t steps = compute_for(seconds / ratios.size());
  for (double& ratio : ratios) {
    MPI_Win window = open_window();
    MPI_Win_lock_all(0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    ratio = compute(steps);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Barrier(MPI_COMM_WORLD);
    ratio /= compute(steps);
  }
  std::ranges::sort(ratios);
  if (rank == 0) std::printf("idle %.5f\n", ratios[ratios.size() / 2]);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  const double seconds = argc == 2 ? std::strtod(argv[1], nullptr) : 0;
  if (world_size() != 2 || !(seconds > 0)) {
    exit_with_usage("mpirun -np 2 window SECONDS");
  }

  MPI_Win window = open_window();
  print_busy(rank, print_latencies(rank, seconds, window), window);
  print_share_of_others(rank, 2 * seconds);
  MPI_Win_free(&window);
  print_slowdown(rank, seconds);
  MPI_Finalize();
}
