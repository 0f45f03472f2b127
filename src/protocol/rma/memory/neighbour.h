// The part of an allocated window that belongs to a rank of this host, or to this rank.
#pragma once

#include <atomic>

#include "protocol/rma/records.h"
#include "protocol/rma/sync/phase_fair_lock.h"
#include "protocol/shm/segment.h"

namespace roceway::protocol::rma {

// The locks of one rank's memory. They lie before that memory in its segment, and start as zeros.
struct alignas(4096) SharedState {
  // One more than the rank that is applying an accumulate to this memory, or zero.
  std::atomic<std::uint32_t> accumulating;
  // Whether this rank has mapped the memory of all ranks. `lock` is used only if every rank has.
  std::atomic<bool> maps_all;
  PhaseFairLock lock;  // The lock that MPI_Win_lock takes.
};

// All that a direct access needs of its target.
struct Mapping {
  [[nodiscard]] SharedState& state() const noexcept {
    return reinterpret_cast<SharedState*>(memory)[-1];
  }

  std::byte* memory = nullptr;
  std::uint64_t size = 0;
  std::uint32_t unit = 0;
};

struct Neighbour {
  [[nodiscard]] bool mapped() const noexcept { return !segment.memory().empty(); }
  // The functions below need the segment mapped.
  [[nodiscard]] SharedState& state() const noexcept {
    return *reinterpret_cast<SharedState*>(segment.memory().data());
  }
  [[nodiscard]] MutableBytes memory() const noexcept {
    return segment.memory().subspan(sizeof(SharedState));
  }
  [[nodiscard]] Mapping mapping() const noexcept {
    return {memory().data(), entry.region.size, entry.unit};
  }

  Entry entry;
  Segment segment;
  std::int32_t process = 0;  // The rank's PID, if its memory was found through that.
};

}  // namespace roceway::protocol::rma
