// Compares one-sided calls within a host on an allocated window, which Roceway serves, with the
// same calls on a shared window, which stays with Open MPI's osc/sm.
//   roceway run mpirun -np 2 neighbour SECONDS
// SECONDS is the time for each figure. Rank 0 calls and rank 1 is the target. Prints the medians in
// nanoseconds, and their ratio.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "contrib/bench/timing.h"
#include "contrib/bench/world.h"

namespace {

constexpr int kMostDoubles = 1 << 17;

struct Contest {
  // The two windows take turns, since a machine's speed drifts.
  template <typename Step>
  void print(const char* name, const Step& step) const {
    constexpr int kRounds = 9;
    std::array<std::array<double, kRounds>, 2> times{};
    for (int round = 0; round < kRounds; ++round) {
      for (const int side : {0, 1}) {
        times[side][round] = time_step(seconds / kRounds, [&] {
          if (rank == 0) step(windows[side]);
        });
      }
    }
    for (auto& side : times) std::ranges::sort(side);
    const double allocated = times[0][kRounds / 2] * 1e9;
    const double shared = times[1][kRounds / 2] * 1e9;
    if (rank == 0)
      std::printf("%-28s %9.1f %9.1f %6.2f\n", name, allocated, shared, allocated / shared);
  }
  template <typename Access>
  void print_flushed(const char* name, const Access& access) const {
    print(name, [&](MPI_Win window) {
      access(window);
      MPI_Win_flush(1, window);
    });
  }

  int rank = 0;
  double seconds = 0;
  std::array<MPI_Win, 2> windows{};
};

void run(const Contest& contest) {
  std::vector<double> values(kMostDoubles, 1.0);
  const long one = 1;
  long seen = 0;
  const auto add = [&](int count) {
    return [&values, count](MPI_Win window) {
      MPI_Accumulate(values.data(), count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, MPI_SUM, window);
    };
  };
  for (MPI_Win window : contest.windows) MPI_Win_lock_all(0, window);
  contest.print_flushed("accumulate 8 B", add(1));
  contest.print_flushed("accumulate 4 KiB", add(512));
  contest.print_flushed("accumulate 64 KiB", add(8192));
  contest.print_flushed("accumulate 1 MiB", add(kMostDoubles));
  contest.print_flushed("fetch-and-op", [&](MPI_Win window) {
    MPI_Fetch_and_op(&one, &seen, MPI_LONG, 1, 0, MPI_SUM, window);
  });
  contest.print_flushed("compare-and-swap", [&](MPI_Win window) {
    MPI_Compare_and_swap(&one, &one, &seen, MPI_LONG, 1, 0, window);
  });
  contest.print_flushed(
      "put 8 B", [&](MPI_Win window) { MPI_Put(&one, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window); });
  contest.print_flushed(
      "get 8 B", [&](MPI_Win window) { MPI_Get(&seen, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window); });
  for (MPI_Win window : contest.windows) MPI_Win_unlock_all(window);
  contest.print("lock, accumulate, unlock", [&](MPI_Win window) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    add(1)(window);
    MPI_Win_unlock(1, window);
  });
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Contest contest{.seconds = argc == 2 ? std::strtod(argv[1], nullptr) : 0};
  contest.rank = world_rank();
  if (world_size() != 2 || !(contest.seconds > 0)) {
    exit_with_usage("mpirun -np 2 neighbour SECONDS");
  }
  constexpr MPI_Aint kBytes = kMostDoubles * sizeof(double);
  std::array<char*, 2> memory{};
  MPI_Win_allocate(kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(memory.data()),
                   contest.windows.data());
  MPI_Win_allocate_shared(kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&memory[1]),
                          &contest.windows[1]);
  for (char* const start : memory) std::fill_n(start, kBytes, 0);
  if (contest.rank == 0) std::printf("%-28s %9s %9s %6s\n", "", "allocated", "shared", "ratio");
  run(contest);
  for (MPI_Win& window : contest.windows) MPI_Win_free(&window);
  MPI_Finalize();
}
