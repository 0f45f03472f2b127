// Sends 8 bytes and receives 8, for contrib/cost to count the instructions of rank 0.
//   cost send|isend|window GROUPS
// With "window" it posts 64 receives and 64 sends for a peer at a time, and else one.
// Alone it sends to itself, and else to each other rank, which answers. All ranks share a host.
// Rank 0 waits outside MPI for the messages to arrive, so that no idle poll is counted.
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "contrib/bench/world.h"

// callgrind writes a profile whenever this is called.
extern "C" [[gnu::noinline]] void end_of_group() { asm volatile(""); }

namespace {

// What is done once in so many messages, or less, is in every group.
constexpr int kMessagesInGroup = 256;
constexpr int kWarmUpGroups = 3;
constexpr int kTag = 1;
constexpr int kWindow = 64;

using Word = std::uint64_t;
using Count = std::atomic<int>;

class Rounds {
 public:
  // `answers` counts what the other ranks have sent.
  Rounds(int ranks, bool blocking, int depth, Count& answers)
      : first_peer_{ranks > 1 ? 1 : 0},
        peers_{std::max(ranks - 1, 1)},
        depth_{depth},
        blocking_{blocking},
        answers_{answers} {}

  [[nodiscard]] int in_group() const { return kMessagesInGroup / (peers_ * depth_); }

  // A stack may need the calls of both ends to make its connections, so the warm-up waits in MPI.
  void run(bool waits_outside) {
    sent_ += 0x9e37'79b9'7f4a'7c15;
    for (int i = 0; i < peers_; ++i) {
      if (blocking_) {
        MPI_Send(&sent_, 1, MPI_UINT64_T, first_peer_ + i, kTag, MPI_COMM_WORLD);
        continue;
      }
      for (int slot = i * depth_; slot < (i + 1) * depth_; ++slot) {
        MPI_Irecv(&received_[slot], 1, MPI_UINT64_T, first_peer_ + i, kTag, MPI_COMM_WORLD,
                  &requests_[slot]);
      }
      for (int slot = i * depth_; slot < (i + 1) * depth_; ++slot) {
        MPI_Isend(&sent_, 1, MPI_UINT64_T, first_peer_ + i, kTag, MPI_COMM_WORLD,
                  &requests_[received_.size() + slot]);
      }
    }
    expected_ += first_peer_ * peers_ * depth_;
    while (waits_outside && answers_ < expected_) usleep(2000);
    usleep(200);
    for (int i = 0; blocking_ && i < peers_; ++i) {
      MPI_Recv(&received_[i], 1, MPI_UINT64_T, first_peer_ + i, kTag, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
    }
    if (!blocking_) MPI_Waitall(2 * peers_ * depth_, requests_.data(), MPI_STATUSES_IGNORE);
    if (std::ranges::count(received_, sent_) == std::ssize(received_)) return;
    std::fputs("cost: a message came back changed\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }

  void answer() {
    for (int i = 0; i < depth_; ++i) answer_one();
  }

 private:
  void answer_one() {
    for (int found = 0; found == 0; usleep(found == 0 ? 4000 : 0)) {
      MPI_Iprobe(0, kTag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Recv(&sent_, 1, MPI_UINT64_T, 0, kTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&sent_, 1, MPI_UINT64_T, 0, kTag, MPI_COMM_WORLD);
    ++answers_;
  }

  int first_peer_;
  int peers_;
  int depth_;
  bool blocking_;
  Count& answers_;
  int expected_ = 0;
  Word sent_ = 0;
  std::vector<Word> received_ = std::vector<Word>(static_cast<std::size_t>(peers_) * depth_);
  std::vector<MPI_Request> requests_ = std::vector<MPI_Request>(2 * received_.size());
};

// In memory that all ranks share.
Count& share_count(int rank, MPI_Win& window) {
  Count* count = nullptr;
  MPI_Aint size = rank == 0 ? sizeof *count : 0;
  int unit = 1;
  MPI_Win_allocate_shared(size, unit, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&count),
                          &window);
  MPI_Win_shared_query(window, 0, &size, &unit, static_cast<void*>(&count));
  if (rank == 0) *count = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  return *count;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view call = argc == 3 ? argv[1] : "";
  const int groups = argc == 3 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 0;
  if (groups <= 0 || (call != "send" && call != "isend" && call != "window")) {
    std::fputs("usage: cost send|isend|window GROUPS\n", stderr);
    return 2;
  }
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  const int ranks = world_size();
  MPI_Win window = MPI_WIN_NULL;
  Count unused{0};
  Rounds rounds{ranks, call == "send", call == "window" ? kWindow : 1,
                ranks > 1 ? share_count(rank, window) : unused};
  for (int group = -kWarmUpGroups; group < groups; ++group) {
    for (int round = 0; round < rounds.in_group(); ++round) {
      rank == 0 ? rounds.run(group >= 0) : rounds.answer();
    }
    if (group >= -1) end_of_group();
  }
  if (ranks > 1) MPI_Win_free(&window);
  MPI_Finalize();
}
