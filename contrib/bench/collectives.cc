// Times collectives by the OSU benchmarks' method, and checks their results. Prints "FIGURE VALUE"
// lines, in microseconds.
//   collectives SECONDS large     allreduces of 1 MiB and 64 MiB, and making a communicator
//   collectives SECONDS small     a barrier, an allreduce of 8 B, and all-to-alls of up to 1 KiB
//   collectives SECONDS overlap   an MPI_Iallreduce of 4 MiB, alone and with as much computation
//   collectives SECONDS sizes     each collective, blocking and not, from 8 B to 2 MiB
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "contrib/bench/timing.h"
#include "contrib/bench/traffic.h"

namespace {

class Bench {
 public:
  explicit Bench(double seconds) : seconds_{seconds} {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
  }

  void large() {
    for (const int bytes : {1 << 20, 64 << 20}) allreduce(bytes);
    report("dup", mean_inside([] {
             MPI_Comm copy = MPI_COMM_NULL;
             MPI_Comm_dup(MPI_COMM_WORLD, &copy);
             MPI_Comm_free(&copy);
           }));
  }

  void small() {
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
      for (int bytes = 8; bytes <= 2 << 20; bytes *= 8) {
        allreduce(bytes);
        rooted(bytes);
        if (static_cast<long>(bytes) * ranks_ * ranks_ > 128 << 20) continue;  // Of all ranks.
        by_blocks(bytes);
        alltoall(bytes);
      }
    }
  }

 private:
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
    const std::int64_t calls = std::max<std::int64_t>(5, calls_in(seconds_, step));
    inside = 0;
    time_calls(calls, step);
    MPI_Allreduce(MPI_IN_PLACE, &inside, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return inside / static_cast<double>(calls * ranks_);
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
    time("reduce-scatter", bytes, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, out_.data(),
         in_.data(), count, MPI_FLOAT, MPI_SUM);
    expect(ranks_);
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

  double seconds_;
  int rank_ = 0;
  int ranks_ = 0;
  bool blocking_ = true;
  std::vector<float> out_;
  std::vector<float> in_;
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const double seconds = argc == 3 ? std::strtod(argv[1], nullptr) : 0;
  const std::string_view mode = seconds > 0 ? argv[2] : "";
  Bench bench{mode == "sizes" ? seconds / 10 : seconds};
  if (mode == "large") {
    bench.large();
  } else if (mode == "small") {
    bench.small();
  } else if (mode == "overlap") {
    bench.overlap();
  } else if (mode == "sizes") {
    bench.sizes();
  } else {
    std::fputs("usage: mpirun collectives SECONDS large|small|overlap|sizes\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  MPI_Finalize();
}
