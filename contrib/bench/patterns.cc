// Times patterns of applications on two ranks. Prints "FIGURE MICROSECONDS" lines.
//   mpirun -np 2 patterns SECONDS
// Every message is written before it is sent, and checked when it has come.
#include <mpi.h>

#include <random>

#include "contrib/bench/timing.h"
#include "contrib/bench/traffic.h"
#include "contrib/bench/world.h"

namespace {

constexpr std::size_t kWord = sizeof(std::uint64_t);
constexpr std::size_t kKiB = 1024 / kWord;

class Patterns {
 public:
  explicit Patterns(int rank) : rank_{rank} {}

  // Six faces each way, and then a residual.
  void halo(std::size_t face) {
    exchange(std::vector<std::size_t>(6, face));
    double residual = 1;
    MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }

  // Up to 12 messages of up to 16 KiB each way. Both ranks draw the same sizes.
  void burst() {
    std::vector<std::size_t> sizes(1 + random_() % 12);
    for (std::size_t& size : sizes) size = 1 + random_() % (std::size_t{1} << random_() % 12);
    exchange(sizes);
  }

  // A wavefront: each passes its boundary on, and computes while the other goes on with it.
  void send_and_compute() {
    constexpr long kWork = 50'000;
    const std::span in = std::span{in_}.first(32 * kKiB);
    const std::span out = std::span{out_}.first(in.size());
    const auto count = static_cast<int>(in.size());
    ++step_;
    for (const int sender : {0, 1}) {
      if (rank_ == sender) {
        fill(out, step_);
        MPI_Send(out.data(), count, MPI_UINT64_T, 1 - rank_, 0, MPI_COMM_WORLD);
        compute(kWork);
      } else {
        MPI_Recv(in.data(), count, MPI_UINT64_T, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect_filled(in, step_);
      }
    }
  }

  void transpose() {
    constexpr std::size_t kBlock = 1024 * kKiB;
    const auto block = [](Words& words, int index) {
      return std::span{words}.subspan(index * kBlock, kBlock);
    };
    step_ += 4;
    for (const int to : {0, 1}) fill(block(out_, to), step_ + 2L * rank_ + to);
    MPI_Alltoall(out_.data(), kBlock, MPI_UINT64_T, in_.data(), kBlock, MPI_UINT64_T,
                 MPI_COMM_WORLD);
    for (const int from : {0, 1}) expect_filled(block(in_, from), step_ + 2L * from + rank_);
  }

 private:
  void exchange(const std::vector<std::size_t>& sizes) {
    const auto for_each_message = [&](Words& words, const auto& handle) {
      std::size_t offset = 0;
      int tag = 0;
      for (const std::size_t size : sizes) {
        handle(std::span{words}.subspan(offset, size), tag++);
        offset += size;
      }
    };
    step_ += sizes.size();
    for_each_message(in_, [&](auto in, int tag) { start_receive(in, 1 - rank_, tag, requests_); });
    for_each_message(out_, [&](auto out, int tag) {
      fill(out, step_ + tag);
      start_send(out, 1 - rank_, tag, requests_);
    });
    wait_for_all(requests_);
    for_each_message(in_, [&](auto in, int tag) { expect_filled(in, step_ + tag); });
  }

  int rank_;
  std::uint64_t step_ = 0;
  std::minstd_rand random_{1};  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
  Words in_ = Words(2048 * kKiB);
  Words out_ = Words(2048 * kKiB);
  std::vector<MPI_Request> requests_;
};

void measure(int rank, double seconds) {
  const Turns turns{rank};
  Patterns patterns{rank};
  const auto report = [&](const char* figure, const auto& step) {
    const double time = time_step(turns, seconds, step);
    if (rank == 0) std::printf("%s %.3f\n", figure, time * 1e6);
  };
  report("halo-small", [&] { patterns.halo(2 * kKiB); });
  report("halo-large", [&] { patterns.halo(32 * kKiB); });
  report("bursts", [&] { patterns.burst(); });
  report("wavefront", [&] { patterns.send_and_compute(); });
  report("transpose", [&] { patterns.transpose(); });
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  const double seconds = argc == 2 ? std::strtod(argv[1], nullptr) : 0;
  if (world_size() != 2 || !(seconds > 0)) {
    exit_with_usage("mpirun -np 2 patterns SECONDS");
  }
  measure(rank, seconds);
  MPI_Finalize();
}
