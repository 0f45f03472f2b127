// When a rank may access whom in a window: fences, post and start, locks, and the flushes.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "diagnosis/rank_state.h"
#include "protocol/rma/sync/barrier.h"
#include "protocol/rma/sync/lock_server.h"
#include "protocol/rma/sync/locks.h"

namespace roceway::protocol::rma {

// A call that fails has done nothing.
enum class [[nodiscard]] Status : std::uint8_t{
    kOk, kWrongEpoch, kOutOfRange, kOverlap, kNoMemory,
};

// The public functions are MPI's calls of the same names. Any thread may make them; they take the
// worker's lock where they need it. `unchecked` is the assertion MPI_MODE_NOCHECK.
class Epochs {
 public:
  Epochs(Keeper& lock, Group& group, Waiter& waiter, Barrier& barrier, const Accesses& accesses,
         Rdma& rdma, WaitMeter& meter, Activity& activity) noexcept
      : lock_{lock},
        group_{group},
        waiter_{waiter},
        barrier_{barrier},
        accesses_{accesses},
        rdma_{rdma},
        meter_{meter},
        locks_{group, waiter, activity},
        lock_server_{group, waiter} {}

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
  // With `local`, a flush waits only until the program may use its buffers again.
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

  // The callers of the functions below hold the worker's lock. admit() returns whether an access
  // may go to `target` in this epoch, and waits for the target's post if it must.
  [[nodiscard]] bool admit(Member& target);
  // Whether an access may go to `target` with neither a wait nor on_access(). Unlocked calls may
  // use it too.
  [[nodiscard]] bool admits_at_once(const Member* target) const noexcept {
    if (epoch_ == Epoch::kFence || has_locked(target)) return true;
    return target != nullptr && target->pscw.is_target() && !target->pscw.awaits_post();
  }
  void on_access() noexcept {
    if (epoch_ == Epoch::kAfterFence) epoch_ = Epoch::kFence;
  }
  [[nodiscard]] bool on_control(Member& from, const WindowControl& control);
  void sweep() noexcept {
    lock_server_.watch_holders();
    locks_.sweep();
  }
  // Does this window's part of Service::list_waits().
  void list_waits(const Peers& peers, std::vector<diagnosis::Operation>& waits,
                  std::vector<diagnosis::Operation>& locks) const;

 private:
  enum class Epoch : std::uint8_t {
    kNone,
    kAfterFence,  // No access has followed the fence, so the program may yet open another epoch.
    kFence,
    kStart,
    kLocks,
    kLockingAll,  // MPI_Win_lock_all or MPI_Win_unlock_all is under way.
    kLockAll,
  };

  [[nodiscard]] bool may_begin() const noexcept { return epoch_ <= Epoch::kAfterFence; }
  [[nodiscard]] bool has_locked(const Member* target) const noexcept {
    return epoch_ == Epoch::kLockAll || (target != nullptr && target->lock.is_granted());
  }
  [[nodiscard]] bool has_locked_any() const noexcept {
    return epoch_ == Epoch::kLocks || epoch_ == Epoch::kLockAll;
  }
  // Returns false, and has done nothing, if it is time to take the lock and poll.
  [[nodiscard, gnu::always_inline]] bool flush_unlocked(bool local) noexcept {
    if (!local && waiter_.poll_is_due()) return false;
    // A local flush does not say when a put can be seen.
    if (local) {
      std::atomic_thread_fence(std::memory_order_acq_rel);
    } else {
      order_memory();
    }
    return true;
  }
  Status flush_under_lock(int rank, bool local);
  // Other ranks of the host, and NICs, reach the window's memory without our lock.
  static void order_memory() noexcept { std::atomic_thread_fence(std::memory_order_seq_cst); }
  void await_post(Member& target);
  // Waits for the accesses that are open now. Returns whether it had to poll.
  template <typename Tag>
  bool drain(const OpenAccesses<Tag>& open, bool local = false) noexcept;
  [[nodiscard]] bool exposure_has_ended() noexcept;
  void release(Member& target);
  void release_all();

  Keeper& lock_;
  Group& group_;
  Waiter& waiter_;
  Barrier& barrier_;
  const Accesses& accesses_;
  Rdma& rdma_;
  WaitMeter& meter_;
  Locks locks_;
  LockServer lock_server_;
  Epoch epoch_ = Epoch::kNone;  // The access epoch.
  std::uint32_t locked_ = 0;    // Ranks that MPI_Win_lock has locked, or is locking.
  bool all_unchecked_ = false;
  std::vector<Member*> targets_;  // The group of MPI_Win_start.
  bool exposed_ = false;          // An exposure epoch is open.
  std::vector<Member*> origins_;  // The group of MPI_Win_post, less some that have completed.
};

}  // namespace roceway::protocol::rma
