// Makes the schedules. All that they depend on is the same on every rank of a correct program: the
// placement, the root, sizes in bytes, and the size of a reduction's element.
#pragma once

#include <span>

#include "collective/placement.h"
#include "collective/schedule.h"

namespace roceway::collective {

// One rank's view of a communicator of two ranks or more.
struct Member {
  const Placement& placement;
  int rank;
};

// The operand of a reduction, whose operation commutes.
struct Operand {
  std::size_t size;
  std::size_t element;
  bool in_place = false;  // The input is where the output starts.

  bool operator==(const Operand&) const = default;
};

// The part of a buffer that is from one rank, or for one.
struct Block {
  std::ptrdiff_t offset;
  std::size_t size;
};

// Below this mean size, the rounds of a ring cost more than the bytes that it saves.
inline constexpr std::size_t kSmallestRingBlock = std::size_t{8} << 10;

// Each add_ function below adds to an empty schedule, which is then to be sealed.

// A barrier is an allreduce of a byte that means nothing, so any kernel will do.
void add_barrier(Schedule& schedule, Member self);
// Copies the root's input to the output of the other ranks.
void add_broadcast(Schedule& schedule, Member self, std::size_t size, int root);
void add_reduce(Schedule& schedule, Member self, Operand operand, int root);
// Returns the tick by which `result` is whole.
Tick add_allreduce(Schedule& schedule, Member self, Operand operand, Place result = kOutput);
void add_reduce_scatter(Schedule& schedule, Member self, Operand operand,
                        std::span<const Block> blocks);
void add_allgather(Schedule& schedule, Member self, std::span<const Block> blocks);
// `size` bytes go from each rank to each, in one message from each host to each.
void add_alltoall(Schedule& schedule, Member self, std::size_t size);
// Each rank sends its own blocks, so it need know only those. `in_place` means that the input's
// blocks are the output's, and may differ between ranks.
void add_direct_alltoall(Schedule& schedule, Member self, std::span<const Block> in,
                         std::span<const Block> out, bool in_place);

// Whether add_alltoall() sends fewer packets than ranks that send for themselves would, and within
// a bound on its memory.
[[nodiscard]] bool alltoall_saves_packets(const Placement& placement, std::size_t size) noexcept;

}  // namespace roceway::collective
