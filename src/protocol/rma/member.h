// The state that a window keeps for one of its ranks, in a part for each class that uses it.
#pragma once

#include <cstdint>
#include <utility>

#include "protocol/rma/memory/neighbour.h"
#include "protocol/rma/peer_queues.h"

namespace roceway::protocol::rma {

// What Epochs keeps of a member for post, start, complete and wait.
class PscwState {
 public:
  // The member is in the group of this rank's MPI_Win_start. An `unchecked` epoch needs no post.
  void start(bool unchecked) noexcept {
    is_target_ = true;
    awaits_post_ = !unchecked;
  }
  [[nodiscard]] bool is_target() const noexcept { return is_target_; }
  // Whether an open epoch has yet to use a post of the member's.
  [[nodiscard]] bool awaits_post() const noexcept { return awaits_post_; }
  // Whether the epoch needs a post that has not come.
  [[nodiscard]] bool lacks_post() const noexcept { return awaits_post_ && posts_ == 0; }
  // Uses up a post, if the epoch still needs one. That post must have come.
  void use_post() noexcept {
    if (std::exchange(awaits_post_, false)) --posts_;
  }
  // Ends the epoch. Returns whether the member is to be told now. Otherwise its post has not come,
  // and is answered when it does.
  [[nodiscard]] bool complete() noexcept {
    is_target_ = false;
    if (!lacks_post()) return true;
    awaits_post_ = false;
    ++posts_forgone_;
    return false;
  }
  // Returns whether the post is for an epoch that has ended, and so is to be answered at once.
  [[nodiscard]] bool on_posted() noexcept {
    if (posts_forgone_ == 0) {
      ++posts_;
      return false;
    }
    --posts_forgone_;
    return true;
  }

  // The member has called MPI_Win_complete.
  void on_completed() noexcept { ++completes_; }
  // Uses up one such call for a wait. Returns false if there is none.
  [[nodiscard]] bool take_complete() noexcept {
    if (completes_ == 0) return false;
    --completes_;
    return true;
  }

 private:
  bool is_target_ = false;
  bool awaits_post_ = false;
  std::uint32_t posts_ = 0;  // The member's posts that no epoch has used yet.
  // Posts that are still to come, for epochs that ended with no access to the member.
  std::uint32_t posts_forgone_ = 0;
  std::uint32_t completes_ = 0;
};

// This rank's lock on the member's memory, which Epochs and its Locks take through these steps.
class LockState {
 public:
  // With `unchecked`, the program asserts that no other rank wants the lock, so it is held at once.
  void request(LockMode mode, bool unchecked) noexcept {
    mode_ = mode;
    unchecked_ = granted_ = unchecked;
  }
  void on_granted() noexcept { granted_ = true; }
  // No further access is admitted, but the mode stays while the open accesses complete.
  void begin_release() noexcept { granted_ = false; }
  void end_release() noexcept { mode_ = LockMode::kNone; }

  // The mode is kNone except between request() and end_release().
  [[nodiscard]] LockMode mode() const noexcept { return mode_; }
  [[nodiscard]] bool is_unchecked() const noexcept { return unchecked_; }
  [[nodiscard]] bool is_granted() const noexcept { return granted_; }

 private:
  LockMode mode_ = LockMode::kNone;
  bool unchecked_ = false;
  bool granted_ = false;
};

// How many locks of this rank's LockServer a member holds: of the memory, and of the window.
class GrantedLocks {
 public:
  void on_granted() noexcept { ++count_; }
  void on_released() noexcept { --count_; }
  [[nodiscard]] bool any() const noexcept { return count_ != 0; }

 private:
  std::uint8_t count_ = 0;
};

// What Exposure has learnt of the memory that a member has attached.
class AttachedRegions {
 public:
  // Returns the number of a new question. The member answers questions in order.
  [[nodiscard]] std::uint64_t ask() noexcept { return ++questions_; }
  [[nodiscard]] bool has_answered(std::uint64_t question) const noexcept {
    return answers_ >= question;
  }
  // `region` is empty if the member has attached none at the address in question.
  void on_answer(const Region& region) {
    ++answers_;
    if (region.size != 0) known_.add(region);
  }
  void forget(const Region& region) noexcept { known_.remove(region); }
  [[nodiscard]] Regions<Region>& known() noexcept { return known_; }

 private:
  Regions<Region> known_;
  std::uint64_t questions_ = 0;
  std::uint64_t answers_ = 0;
};

// A rank that this one has dealt with in the window.
struct Member {
  Member(int own_rank, PeerQueues& queues, OpenAccesses<InWindow>& window) noexcept
      : rank{own_rank}, backlog{queues, window} {}

  [[nodiscard]] Peer& peer() const noexcept { return backlog.queues.peer(); }
  // Sends what is queued for the member.
  void flush() const noexcept { backlog.queues.flush(); }

  // The entry is known from the member's first control message, or from the first access to it.
  [[nodiscard]] const Entry& entry() const noexcept { return entry_; }
  void learn(const Entry& entry) noexcept { entry_ = entry; }
  // Null unless the member's memory is mapped here.
  [[nodiscard]] const Neighbour* neighbour() const noexcept { return neighbour_; }
  void on_mapped(const Neighbour& neighbour) noexcept { neighbour_ = &neighbour; }

  const int rank;
  Backlog backlog;
  PscwState pscw;
  LockState lock;
  GrantedLocks granted_locks;
  AttachedRegions attached;

 private:
  Entry entry_;
  const Neighbour* neighbour_ = nullptr;
};

}  // namespace roceway::protocol::rma
