// When a rank may access whom in a window: fences, post and start, locks, and the flushes.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "protocol/rma/sync/locks.h"

namespace roceway::protocol::rma {

// A call that fails has done nothing.
enum class [[nodiscard]] Status : std::uint8_t{
    kOk, kWrongEpoch, kOutOfRange, kOverlap, kNoMemory,
};

// Its calls are MPI's of the same names. Any thread may make them; they take the worker's lock
// where they need it. `unchecked` is the assertion MPI_MODE_NOCHECK.
class Epochs {
 public:
  explicit Epochs(Group& group) noexcept : group_{group} {}

  // The arguments are false where the program asserts that no accesses precede, or follow.
  Status fence(bool ends, bool begins);

  Status post(std::span<const int> ranks, bool unchecked);
  Status start(std::span<const int> ranks, bool unchecked);
  Status complete();
  Status wait();
  Status test(bool& ended);

  Status lock(int rank, LockMode mode, bool unchecked);
  Status unlock(int rank);
  Status lock_all(bool unchecked);
  Status unlock_all();
  // With `local`, only until the program's buffers are its own again.
  [[gnu::always_inline]] Status flush(int rank, bool local) {
    const Target* const target = group_.find_unlocked(rank);
    const bool done = target != nullptr &&
                      has_locked(target->member.load(std::memory_order_acquire)) &&
                      flush_unlocked(local);
    return done ? Status::kOk : flush_under_lock(rank, local);
  }
  Status flush_all(bool local);
  void sync() noexcept;

  // Completes what is open, gives up locks, and waits for all ranks to do the same.
  Status close();

  // For the window, under the lock. Returns whether an access may go to `target`, once it may.
  [[nodiscard]] bool admit(Member& target);
  // The same if neither a wait nor on_access() is needed. It also serves unlocked calls.
  [[nodiscard]] bool admits_at_once(const Member* target) const noexcept {
    if (kind_ == Kind::kFence || has_locked(target)) return true;
    return target != nullptr && target->in_group && !target->awaits_post;
  }
  void on_access() noexcept {
    if (kind_ == Kind::kAfterFence) kind_ = Kind::kFence;
  }
  [[nodiscard]] bool on_control(Member& from, const WindowControl& control);
  void watch_lock_holders() noexcept { locks_.watch_holders(); }
  // For the service's call of this name.
  void list_waits(std::vector<diagnosis::Operation>& waits,
                  std::vector<diagnosis::Operation>& locks) const;

 private:
  enum class Kind : std::uint8_t {
    kNone,
    kAfterFence,  // With no access so far, so the program may yet choose another kind.
    kFence,
    kStart,
    kLocks,
    kLockingAll,
    kLockAll,
  };

  [[nodiscard]] bool may_begin() const noexcept { return kind_ <= Kind::kAfterFence; }
  [[nodiscard]] bool has_locked(const Member* target) const noexcept {
    return kind_ == Kind::kLockAll || (target != nullptr && target->granted);
  }
  [[nodiscard]] bool has_locked_any() const noexcept {
    return kind_ == Kind::kLocks || kind_ == Kind::kLockAll;
  }
  // Returns false, and has done nothing, if it is time to take the lock and poll.
  [[nodiscard, gnu::always_inline]] bool flush_unlocked(bool local) noexcept {
    if (!local && group_.poll_is_due()) return false;
    // A local flush does not say when a put can be seen.
    local ? std::atomic_thread_fence(std::memory_order_acq_rel) : order_memory();
    return true;
  }
  Status flush_under_lock(int rank, bool local);
  // Other ranks of the host, and NICs, reach the window's memory without our lock.
  static void order_memory() noexcept { std::atomic_thread_fence(std::memory_order_seq_cst); }
  void await_post(Member& target);
  // Returns whether it had to poll.
  template <typename Tag>
  bool drain(const OpenAccesses<Tag>& open, bool local = false) noexcept;
  [[nodiscard]] bool exposure_has_ended() noexcept;
  void release(Member& target);
  void release_all();

  Group& group_;
  Locks locks_{group_};
  Kind kind_ = Kind::kNone;  // Of the access epoch.
  std::uint32_t locked_ = 0;
  bool all_unchecked_ = false;
  std::vector<Member*> targets_;  // Of MPI_Win_start.
  bool exposed_ = false;
  std::vector<Member*> origins_;  // Of MPI_Win_post, less some that have completed.
};

}  // namespace roceway::protocol::rma
