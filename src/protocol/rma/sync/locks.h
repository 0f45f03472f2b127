// The origin's side of a window's locks: it takes them, and gives them back.
#pragma once

#include "protocol/rma/waiter.h"

namespace roceway::protocol::rma {

// The lock of a rank's memory is asked of that rank's LockServer, or taken in shared memory if all
// ranks have mapped all memory. MPI_Win_lock_all takes none of those locks, but the lock of the
// whole window, which rank 0 serves and which exclusive lockers hold in another mode. A rank keeps
// the window's lock as a lease, until rank 0 recalls it for another rank. So while a program stays
// with one kind of lock, rank 0 hears nothing of it. Callers of this class hold the worker's lock.
class Locks {
 public:
  Locks(Group& group, Waiter& waiter, Activity& activity) noexcept
      : group_{group}, waiter_{waiter}, activity_{activity} {}

  // Takes the lock in `target.lock.mode()`, and returns when it is granted.
  void lock(Member& target);
  void unlock(Member& target);
  void lock_all() { use_lease(LockMode::kAllShared); }
  void unlock_all() { leave_lease(); }

  // Ends the job if a neighbour has died while this rank has been waiting for a lock in shared
  // memory. Any neighbour's death will do, since the window could not be freed after it.
  void sweep() noexcept;

  // The answers of a LockServer.
  static void on_locked(Member& from) noexcept { from.lock.on_granted(); }
  void on_lease(LockMode mode) noexcept;
  void on_recall();

 private:
  static constexpr int kLessor = 0;

  enum class LeaseRequest : std::uint8_t { kNone, kAsked, kUrgent };

  void lock_in_memory(const Member& target);
  void use_lease(LockMode mode);
  void leave_lease();
  void return_lease();
  void return_lease_if_due();

  Group& group_;
  Waiter& waiter_;
  Activity& activity_;
  std::uint32_t held_ = 0;               // Locks of single ranks that this rank holds.
  std::uint32_t waiting_in_memory_ = 0;  // Threads that wait for a lock in shared memory.
  bool waited_at_last_sweep_ = false;    // A thread waited then, and none has got its lock since.

  LockMode lease_ = LockMode::kNone;
  std::uint32_t lease_users_ = 0;
  LeaseRequest lease_request_ = LeaseRequest::kNone;
  bool lease_unused_ = false;  // The thread that asked gets to use a lease once, even if recalled.
  bool lease_recalled_ = false;
};

}  // namespace roceway::protocol::rma
