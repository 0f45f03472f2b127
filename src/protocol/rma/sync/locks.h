// The locks of one window, as their user and as their keeper.
#pragma once

#include <vector>

#include "protocol/rma/group.h"

namespace roceway::protocol::rma {

// Each rank keeps the lock of its own memory, unless all ranks can reach it in shared memory. To
// lock all ranks at once, one takes none of those, but the lock of the whole window, which rank 0
// keeps and which exclusive lockers hold in another mode. A rank keeps that one as a lease, until
// rank 0 recalls it for somebody else. So while a program stays with one kind of lock, rank 0 hears
// nothing of it.
class Locks {
 public:
  explicit Locks(Group& group) noexcept : group_{group} {}

  // Takes `target.lock`, and returns when it has it.
  void lock(Member& target);
  void unlock(Member& target);
  void lock_all() { use_lease(LockMode::kAllShared); }
  void unlock_all() { leave_lease(); }

  // For each sweep. A waiter does not know who holds its lock, and would wait for a dead one for
  // ever.
  void watch_holders() noexcept;

  // Returns false if it makes no sense.
  [[nodiscard]] bool on_control(Member& from, const WindowControl& control);

 private:
  static constexpr int kLessor = 0;

  void lock_in_memory(const Member& target);
  void use_lease(LockMode mode);
  void leave_lease();
  void return_lease();
  void return_lease_if_due();
  void grant_to(int rank);
  void lease_to(int rank);
  void recall_if_contended();

  Group& group_;
  FairLock own_;
  std::uint32_t held_ = 0;               // Locks of single ranks.
  std::uint32_t waiting_in_memory_ = 0;  // Threads.
  bool waited_at_last_sweep_ = false;    // And none has got its lock since.

  LockMode lease_ = LockMode::kNone;
  std::uint32_t lease_users_ = 0;
  bool lease_asked_ = false;
  bool lease_urged_ = false;
  bool lease_unused_ = false;  // Whoever asked gets to use it once, even if it is recalled.
  bool lease_recalled_ = false;

  // At rank 0.
  FairLock whole_;
  std::vector<int> to_recall_;
};

}  // namespace roceway::protocol::rma
