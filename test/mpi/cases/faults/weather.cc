// Checked traffic of every protocol, which goes on while the script changes the network.
#include <dirent.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/cues.h"

namespace roceway::mpi_test {
namespace {

// Rounds of messages and one-sided calls to the next rank.
class Traffic {
 public:
  explicit Traffic(const Group& world) : world_{world} {
    MPI_Win_create(exposed_.data(), kWords * sizeof(long), sizeof(long), MPI_INFO_NULL, world.comm,
                   &window_);
    MPI_Win_lock_all(0, window_);
  }
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;
  ~Traffic() {
    MPI_Win_unlock_all(window_);
    MPI_Win_free(&window_);
  }

  // Returns whether rank 0 has said `stop`.
  bool round(bool stop) {
    const Context context{"round %ld", rounds_};
    const double start = MPI_Wtime();
    pass_messages();
    access_window();
    int stopped = stop ? 1 : 0;
    MPI_Bcast(&stopped, 1, MPI_INT, 0, world_.comm);
    longest_ = std::max(longest_, MPI_Wtime() - start);
    ++rounds_;
    return stopped != 0;
  }
  void report() const {
    if (world_.rank == 0) std::printf("%ld rounds, the longest of %.3f s\n", rounds_, longest_);
  }

 private:
  static constexpr int kWords = 40'000;

  void pass_messages() const {
    const int seed = static_cast<int>(rounds_ % 100'000);
    std::vector<Buffer> out;
    Requests sends;
    for (const Shape shape : {Shape::kPlain, Shape::kScattered}) {
      for (const int size : kSizes) {
        out.push_back(Buffer::filled(size, seed + size, shape));
        sends.push_back(world_.next().isend(out.back()));
      }
    }
    for (std::size_t i = 0; i < out.size(); ++i) {
      world_.previous().take(out[i].size(), seed + kSizes.at(i % kSizes.size()));
    }
    wait_all(sends);
  }

  void access_window() const {
    const int target = world_.next().peer;
    const long one = 1;
    long count = -1;
    const std::vector<long> written(kWords - 1, rounds_);
    std::vector<long> read(kWords - 1, -1);
    MPI_Fetch_and_op(&one, &count, MPI_LONG, target, 0, MPI_SUM, window_);
    MPI_Put(written.data(), kWords - 1, MPI_LONG, target, 1, kWords - 1, MPI_LONG, window_);
    MPI_Win_flush(target, window_);
    MPI_Get(read.data(), kWords - 1, MPI_LONG, target, 1, kWords - 1, MPI_LONG, window_);
    MPI_Win_flush(target, window_);
    CHECK_EQ(count, rounds_);
    CHECK(read == written);
  }

  Group world_;
  std::vector<long> exposed_ = std::vector<long>(kWords);
  MPI_Win window_ = MPI_WIN_NULL;
  long rounds_ = 0;
  double longest_ = 0;
};

long open_descriptors() {
  long count = 0;
  DIR* const folder = opendir("/proc/self/fd");
  while (readdir(folder) != nullptr) ++count;
  closedir(folder);
  return count;
}

long allocated_kib() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<long>((heap.uordblks + heap.hblkhd) / 1024);
}

WORLD_CASE(weather, briefly) {
  Traffic traffic{world};
  for (int i = 0; i < 30; ++i) traffic.round(false);
}

WORLD_CASE(weather, until_told_to_stop) {
  Traffic traffic{world};
  for (int i = 0; i < 5; ++i) traffic.round(false);
  if (world.rank == 0) give_cue("ready");
  while (!traffic.round(access("stop", F_OK) == 0)) sleep_seconds(0.01);
  traffic.report();
}

// Runs for --pause seconds. Pools grow to what a burst needs, so it is the last three quarters that
// count.
WORLD_CASE(weather, soak) {
  constexpr long kSlackKib = 2048;
  constexpr long kFlowSockets = 15;  // The first long silence opens these sockets.
  Traffic traffic{world};
  long memory = 0;
  long descriptors = 0;
  for (int quarter = 1; quarter <= 4; ++quarter) {
    const double end = MPI_Wtime() + options().pause / 4.0;
    while (!traffic.round(MPI_Wtime() >= end)) {
    }
    sleep_seconds(1.5);  // Questions to a silent peer's kernel hold descriptors for a moment.
    std::printf("rank %d, quarter %d: %ld KiB, %ld descriptors\n", world.rank, quarter,
                allocated_kib(), open_descriptors());
    if (quarter == 1) {
      memory = allocated_kib();
      descriptors = open_descriptors();
    }
    CHECK_LE(allocated_kib(), memory + kSlackKib);
    CHECK_LE(open_descriptors(), descriptors + kFlowSockets);
    sleep_seconds(0.5);
  }
  traffic.report();
}

// Every rank talks to every other, and few enough times to stay on UD.
WORLD_CASE(crowd, alltoall_and_allreduce) {
  for (const int count : {1, 700}) {
    const auto word = [&](int from, int to, int i) { return (from * world.size + to) * 1000 + i; };
    std::vector<int> out;
    std::vector<int> expected;
    for (int peer = 0; peer < world.size; ++peer) {
      for (int i = 0; i < count; ++i) {
        out.push_back(word(world.rank, peer, i));
        expected.push_back(word(peer, world.rank, i));
      }
    }
    std::vector<int> in(out.size());
    MPI_Alltoall(out.data(), count, MPI_INT, in.data(), count, MPI_INT, world.comm);
    CHECK(in == expected);
    MPI_Allreduce(out.data(), in.data(), static_cast<int>(out.size()), MPI_INT, MPI_SUM,
                  world.comm);
    for (std::size_t i = 0; i < in.size(); ++i) {
      const int of_rank_0 = out[i] - word(world.rank, 0, 0);
      CHECK_EQ(in[i], world.size * of_rank_0 + word(world.size * (world.size - 1) / 2, 0, 0));
    }
  }
}

// A rank that has spoken only to its neighbours knows no other. This must be the job's first case.
WORLD_CASE(crowd, only_addresses_in_use_are_fetched) {
  Buffer in{kSmall};
  Requests receive{world.previous().irecv(in)};
  world.next().give(kSmall, 1);
  wait_all_idly(receive);
  if (!options().stock) CHECK_LE(counter("peers_known"), 2);
  // The barrier behind this case makes further ranks known. A token goes round twice, so that no
  // rank enters the barrier before all have looked.
  for (int lap = 0; lap < 2; ++lap) {
    if (world.rank != 0) world.previous().await_signal();
    world.next().signal();
    if (world.rank == 0) world.previous().await_signal();
  }
}

}  // namespace
}  // namespace roceway::mpi_test
