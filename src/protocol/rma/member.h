// The state that a window keeps for one of its ranks, grouped by the class that owns it.
#pragma once

#include <cstdint>

#include "protocol/rma/memory/neighbour.h"
#include "protocol/rma/peer_queues.h"

namespace roceway::protocol::rma {

// For post, start, complete and wait. Written by Epochs.
struct PscwState {
  bool is_target = false;    // The member is in the group of this rank's MPI_Win_start.
  bool awaits_post = false;  // That epoch has yet to use a post of the member's.
  std::uint32_t posts = 0;   // The member's posts that no epoch has used yet.
  // Posts that are still to come, for epochs that ended with no access to the member.
  std::uint32_t posts_forgone = 0;
  std::uint32_t completes = 0;  // The member's MPI_Win_complete calls that no wait has used yet.
};

// This rank's lock on the member's memory. Written by Epochs and its Locks.
struct LockState {
  LockMode mode = LockMode::kNone;  // Set from the call that asks for the lock until its unlock.
  bool unchecked = false;           // The program has asserted that no other rank wants the lock.
  bool granted = false;
};

// What this rank knows of the memory that the member has attached. Written by Exposure.
struct AttachedRegions {
  Regions<Region> known;
  std::uint64_t questions = 0;
  std::uint64_t answers = 0;
};

// A rank that this one has dealt with in the window.
struct Member {
  Member(int own_rank, PeerQueues& queues, OpenAccesses<InWindow>& window) noexcept
      : rank{own_rank}, backlog{queues, window} {}

  [[nodiscard]] Peer& peer() const noexcept { return backlog.queues.peer(); }
  // Sends what is queued for the member.
  void flush() const noexcept { backlog.queues.flush(); }

  const int rank;
  Backlog backlog;
  Entry entry;  // Known from the member's first control message, or from the first access to it.
  const Neighbour* neighbour = nullptr;  // Null unless the member's memory is mapped here.
  PscwState pscw;
  LockState lock;
  // How many locks of this rank's LockServer the member holds: of the memory, and of the window.
  std::uint8_t locks_granted = 0;
  AttachedRegions attached;
};

}  // namespace roceway::protocol::rma
