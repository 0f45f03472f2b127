// Times collectives by the OSU benchmarks' method, and checks their results. Prints "FIGURE VALUE"
// lines, in microseconds.
//   collectives SECONDS communicators   making the first communicator, and further ones
//   collectives SECONDS large           that, and allreduces of 1 MiB and 64 MiB
//   collectives SECONDS small           that, a barrier, an allreduce of 8 B, and small all-to-alls
//   collectives SECONDS overlap         an MPI_Iallreduce of 4 MiB, alone and with computation
//   collectives SECONDS sizes           each collective, blocking and not, from 4 B to 1 MiB
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "contrib/bench/timing.h"
#include "contrib/bench/traffic.h"
#include "contrib/bench/world.h"

namespace {

// Test hosts share this clock.
double seconds_now() {
  return std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

class Bench {
 public:
  explicit Bench(double seconds) : seconds_{seconds} {}

  // No message may have gone before it.
  void communicators() {
    MPI_Comm made = MPI_COMM_NULL;
    const auto duplicate = [&] {
      MPI_Comm_dup(MPI_COMM_WORLD, &made);
      MPI_Comm_free(&made);
    };
    std::array<double, 2> last{seconds_now()};
    duplicate();
    last[1] = seconds_now();
    MPI_Allreduce(MPI_IN_PLACE, last.data(), 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    report("first-dup", last[1] - last[0]);
    report("dup", mean_inside(duplicate));
    for (const bool uses : {false, true}) {
      report(uses ? "split-and-use" : "split", mean_inside([&] {
               MPI_Comm_split(MPI_COMM_WORLD, 0, -rank_, &made);
               if (uses) MPI_Barrier(made);
               MPI_Comm_free(&made);
             }));
    }
  }

  void large() {
    communicators();
    for (const int bytes : {1 << 20, 64 << 20}) allreduce(bytes);
  }

  void small() {
    communicators();
    barrier();
    allreduce(8);
    for (const int bytes : {8, 128, 1024}) alltoall(bytes);
  }

  void overlap() {
    const int count = fill(4 << 20, 1, 1);
    const auto sum_while_computing = [&](long steps) {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Iallreduce(out_.data(), in_.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request);
      compute(steps);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    };
    // As long as the bytes take on the link, so that all stacks compute alike.
    constexpr double kWork = (4 << 20) * 8 / 2e9;
    constexpr long kTrial = 1'000'000;
    const auto steps = static_cast<long>(kTrial * kWork / mean_inside([] { compute(kTrial); }));
    report("alone", mean_inside([&] { sum_while_computing(0); }));
    report("step", mean_inside([&] { sum_while_computing(steps); }));
    expect(ranks_);
  }

  void sizes() {
    for (const bool blocking : {true, false}) {
      blocking_ = blocking;
      barrier();
      for (int bytes = 4; bytes <= 1 << 20; bytes *= 4) {
        allreduce(bytes);
        rooted(bytes);
        by_blocks(bytes);
        alltoall(bytes);
        by_counts(bytes);
      }
    }
  }

 private:
  static constexpr int kTurns = 5;

  // The mean over all ranks of the seconds in the call. A barrier parts it from the next.
  template <typename Call>
  [[nodiscard]] double mean_inside(const Call& call) const {
    double inside = 0;
    const auto step = [&] {
      const double start = MPI_Wtime();
      call();
      inside += MPI_Wtime() - start;
      MPI_Barrier(MPI_COMM_WORLD);
    };
    const std::int64_t calls = std::max<std::int64_t>(2, calls_in(seconds_, step) / kTurns);
    double sum = 0;
    for (int turn = 0; turn < kTurns; ++turn) {
      turns_.yield();
      time_calls(1 + calls / 10, step);
      inside = 0;
      time_calls(calls, step);
      sum += inside;
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum / static_cast<double>(kTurns * calls * ranks_);
  }

  void report(const std::string& figure, double seconds) const {
    if (rank_ == 0) std::printf("%s %.3f\n", figure.c_str(), seconds * 1e6);
  }

  template <typename Blocking, typename Starting, typename... Arguments>
  void time(const std::string& name, int bytes, Blocking blocking, Starting starting,
            Arguments... arguments) {
    report((blocking_ ? "" : "i") + name + '-' + std::to_string(bytes), mean_inside([&] {
             if (blocking_) return blocking(arguments..., MPI_COMM_WORLD);
             MPI_Request request = MPI_REQUEST_NULL;
             starting(arguments..., MPI_COMM_WORLD, &request);
             return MPI_Wait(&request, MPI_STATUS_IGNORE);
           }));
  }

  // Returns the count of one block.
  int fill(int bytes, int blocks_out, int blocks_in) {
    const std::size_t count = bytes / sizeof(float);
    out_.assign(count * blocks_out, 1);
    in_.assign(count * blocks_in, 0);
    return static_cast<int>(count);
  }

  void expect(int value) const {
    if (std::ranges::count(in_, static_cast<float>(value)) == std::ssize(in_)) return;
    std::fputs("collectives: a result is wrong\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }

  void barrier() { time("barrier", 0, MPI_Barrier, MPI_Ibarrier); }

  void allreduce(int bytes) {
    const int count = fill(bytes, 1, 1);
    time("allreduce", bytes, MPI_Allreduce, MPI_Iallreduce, out_.data(), in_.data(), count,
         MPI_FLOAT, MPI_SUM);
    expect(ranks_);
  }

  void rooted(int bytes) {
    const int count = fill(bytes, 1, 1);
    time("reduce", bytes, MPI_Reduce, MPI_Ireduce, out_.data(), in_.data(), count, MPI_FLOAT,
         MPI_SUM, 0);
    time("bcast", bytes, MPI_Bcast, MPI_Ibcast, in_.data(), count, MPI_FLOAT, 0);
    expect(ranks_);
  }

  void by_blocks(int bytes) {
    const int count = fill(bytes, ranks_, 1);
    time("reduce-scatter-block", bytes, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block,
         out_.data(), in_.data(), count, MPI_FLOAT, MPI_SUM);
    expect(ranks_);
    time("scatter", bytes, MPI_Scatter, MPI_Iscatter, out_.data(), count, MPI_FLOAT, in_.data(),
         count, MPI_FLOAT, 0);
    expect(1);
    fill(bytes, 1, ranks_);
    time("gather", bytes, MPI_Gather, MPI_Igather, out_.data(), count, MPI_FLOAT, in_.data(), count,
         MPI_FLOAT, 0);
    expect(rank_ == 0 ? 1 : 0);
    fill(bytes, 1, ranks_);
    time("allgather", bytes, MPI_Allgather, MPI_Iallgather, out_.data(), count, MPI_FLOAT,
         in_.data(), count, MPI_FLOAT);
    expect(1);
  }

  void alltoall(int bytes) {
    const int count = fill(bytes, ranks_, ranks_);
    time("alltoall", bytes, MPI_Alltoall, MPI_Ialltoall, out_.data(), count, MPI_FLOAT, in_.data(),
         count, MPI_FLOAT);
    expect(1);
  }

  // As in the OSU benchmarks, all counts are the same.
  void by_counts(int bytes) {
    const int count = fill(bytes, ranks_, 1);
    const std::vector<int> all_counts(ranks_, count);
    const std::vector<MPI_Datatype> types(ranks_, MPI_FLOAT);
    std::vector<int> all_places(ranks_);
    std::vector<int> byte_places(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) {
      all_places[rank] = rank * count;
      byte_places[rank] = rank * bytes;
    }
    const int* const counts = all_counts.data();
    const int* const places = all_places.data();
    time("reduce-scatter", bytes, MPI_Reduce_scatter, MPI_Ireduce_scatter, out_.data(), in_.data(),
         counts, MPI_FLOAT, MPI_SUM);
    expect(ranks_);
    time("scatterv", bytes, MPI_Scatterv, MPI_Iscatterv, out_.data(), counts, places, MPI_FLOAT,
         in_.data(), count, MPI_FLOAT, 0);
    expect(1);
    fill(bytes, 1, ranks_);
    time("gatherv", bytes, MPI_Gatherv, MPI_Igatherv, out_.data(), count, MPI_FLOAT, in_.data(),
         counts, places, MPI_FLOAT, 0);
    expect(rank_ == 0 ? 1 : 0);
    fill(bytes, 1, ranks_);
    time("allgatherv", bytes, MPI_Allgatherv, MPI_Iallgatherv, out_.data(), count, MPI_FLOAT,
         in_.data(), counts, places, MPI_FLOAT);
    expect(1);
    fill(bytes, ranks_, ranks_);
    time("alltoallv", bytes, MPI_Alltoallv, MPI_Ialltoallv, out_.data(), counts, places, MPI_FLOAT,
         in_.data(), counts, places, MPI_FLOAT);
    expect(1);
    fill(bytes, ranks_, ranks_);
    time("alltoallw", bytes, MPI_Alltoallw, MPI_Ialltoallw, out_.data(), counts, byte_places.data(),
         types.data(), in_.data(), counts, byte_places.data(), types.data());
    expect(1);
  }

  double seconds_;
  int rank_ = world_rank();
  int ranks_ = world_size();
  Turns turns_{rank_};
  bool blocking_ = true;
  std::vector<float> out_;
  std::vector<float> in_;
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const double seconds = argc == 3 ? std::strtod(argv[1], nullptr) : 0;
  const std::string_view mode = seconds > 0 ? argv[2] : "";
  if (Bench bench{mode == "sizes" ? seconds / 10 : seconds}; mode == "communicators") {
    bench.communicators();
  } else if (mode == "large") {
    bench.large();
  } else if (mode == "small") {
    bench.small();
  } else if (mode == "overlap") {
    bench.overlap();
  } else if (mode == "sizes") {
    bench.sizes();
  } else {
    exit_with_usage("mpirun collectives SECONDS communicators|large|small|overlap|sizes");
  }
  MPI_Finalize();
}
