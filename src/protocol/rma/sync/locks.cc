#include "protocol/rma/sync/locks.h"

#include <cassert>

namespace roceway::protocol::rma {

using What = WindowControl::What;

void Locks::lock(Member& target) {
  if (target.lock.mode() == LockMode::kExclusive) use_lease(LockMode::kSomeExclusive);
  if (group_.all_mapped()) {
    lock_in_memory(target);
  } else {
    group_.send(target, {.what = What::kLock, .mode = target.lock.mode()});
    waiter_.wait(target, [&] { return target.lock.is_granted(); });
  }
  target.lock.on_granted();
  ++held_;
}

void Locks::lock_in_memory(const Member& target) {
  assert(target.neighbour() != nullptr);
  const auto wait = [&](const auto& done) {
    if (done()) return;
    ++waiting_in_memory_;
    waiter_.wait(target, done);
    --waiting_in_memory_;
    waited_at_last_sweep_ = false;
  };
  PhaseFairLock& lock = target.neighbour()->state().lock;
  if (target.lock.mode() == LockMode::kExclusive) {
    lock.lock(wait);
  } else {
    lock.lock_shared(wait);
  }
  activity_.on_move();
}

void Locks::sweep() noexcept {
  if (!std::exchange(waited_at_last_sweep_, waiting_in_memory_ != 0)) return;
  for (const auto& [rank, neighbour] : group_.neighbours()) {
    if (waiter_.has_died(rank)) {
      waiter_.report_death(rank, "while this one waits for a lock");
      return;
    }
  }
}

void Locks::unlock(Member& target) {
  --held_;
  if (!group_.all_mapped()) {
    group_.send(target, {.what = What::kUnlock});
  } else if (target.lock.mode() == LockMode::kExclusive) {
    target.neighbour()->state().lock.unlock();
  } else {
    target.neighbour()->state().lock.unlock_shared();
  }
  if (target.lock.mode() == LockMode::kExclusive) leave_lease();
}

// A rank that holds a lock must not wait behind a rank that wants to lock all: the second may be
// waiting for a third, which waits for the lock that the first holds. So the first uses a recalled
// lease, or asks urgently.
void Locks::use_lease(LockMode mode) {
  Member& lessor = group_.meet(kLessor);
  waiter_.wait(lessor, [&] {
    if (lease_ == mode) return true;
    const bool urgent = held_ != 0;
    if (lease_request_ == LeaseRequest::kNone) {
      lease_request_ = urgent ? LeaseRequest::kUrgent : LeaseRequest::kAsked;
      if (lease_ != LockMode::kNone) return_lease();
      group_.send(lessor, {.what = What::kAskLease, .mode = mode, .urgent = urgent});
    } else if (urgent && lease_request_ == LeaseRequest::kAsked) {
      // Another thread has taken a lock since the request.
      lease_request_ = LeaseRequest::kUrgent;
      group_.send(lessor, {.what = What::kUrgeLease});
    }
    return false;
  });
  lease_unused_ = false;
  ++lease_users_;
}

void Locks::leave_lease() {
  --lease_users_;
  return_lease_if_due();
  if (lease_ == LockMode::kNone) group_.find(kLessor)->flush();
}

void Locks::return_lease() {
  lease_ = LockMode::kNone;
  lease_recalled_ = false;
  group_.post(*group_.find(kLessor), {.what = What::kReturnLease});
}

void Locks::return_lease_if_due() {
  if (lease_recalled_ && !lease_unused_ && lease_users_ == 0) return_lease();
}

void Locks::on_lease(LockMode mode) noexcept {
  lease_ = mode;
  lease_request_ = LeaseRequest::kNone;
  lease_unused_ = true;
}

void Locks::on_recall() {
  lease_recalled_ = lease_ != LockMode::kNone;  // The recall may have crossed the lease's return.
  return_lease_if_due();
}

}  // namespace roceway::protocol::rma
