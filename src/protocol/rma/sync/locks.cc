#include "protocol/rma/sync/locks.h"

namespace roceway::protocol::rma {

using What = WindowControl::What;

void Locks::lock(Member& target) {
  if (target.lock == LockMode::kExclusive) use_lease(LockMode::kSomeExclusive);
  if (group_.all_mapped) {
    lock_in_memory(target);
  } else {
    group_.send(target, {.what = What::kLock, .mode = target.lock});
    group_.wait(target, [&] { return target.granted; });
  }
  target.granted = true;
  ++held_;
}

void Locks::lock_in_memory(const Member& target) {
  const auto wait = [&](const auto& done) {
    if (done()) return;
    ++waiting_in_memory_;
    group_.wait(target, done);
    --waiting_in_memory_;
    waited_at_last_sweep_ = false;
  };
  PhaseFairLock& lock = target.neighbour->state().lock;
  target.lock == LockMode::kExclusive ? lock.lock(wait) : lock.lock_shared(wait);
  ++group_.service.controls;  // So that the rank does not look stuck.
}

// Any death will do in shared memory, since the window could not be freed after it.
void Locks::watch_holders() noexcept {
  if (own_.contended() || whole_.contended()) {
    for (const Member* const member : group_.known()) {
      if (member->holds != 0) group_.watch(*member);
    }
  }
  if (!std::exchange(waited_at_last_sweep_, waiting_in_memory_ != 0)) return;
  for (const auto& [rank, neighbour] : group_.neighbours) {
    if (group_.has_died(rank)) return group_.report_death(rank, "while this one waits for a lock");
  }
}

void Locks::unlock(Member& target) {
  --held_;
  if (!group_.all_mapped) {
    group_.send(target, {.what = What::kUnlock});
  } else if (target.lock == LockMode::kExclusive) {
    target.neighbour->state().lock.unlock();
  } else {
    target.neighbour->state().lock.unlock_shared();
  }
  if (target.lock == LockMode::kExclusive) leave_lease();
}

// A rank that holds a lock must not wait behind one that wants to lock all: that one may be waiting
// for a third, which waits for the lock that is held. So it uses a recalled lease, or asks
// urgently.
void Locks::use_lease(LockMode mode) {
  Member& lessor = group_.meet(kLessor);
  group_.wait(lessor, [&] {
    if (lease_ == mode) return true;
    if (!std::exchange(lease_asked_, true)) {
      if (lease_ != LockMode::kNone) return_lease();
      lease_urged_ = held_ != 0;
      group_.send(lessor, {.what = What::kAskLease, .mode = mode, .urgent = lease_urged_});
    } else if (held_ != 0 && !std::exchange(lease_urged_, true)) {
      group_.send(lessor, {.what = What::kUrgeLease});  // Another thread has taken a lock since.
    }
    return false;
  });
  lease_unused_ = false;
  ++lease_users_;
}

void Locks::leave_lease() {
  --lease_users_;
  return_lease_if_due();
  if (lease_ == LockMode::kNone) group_.find(kLessor)->backlog.queues.flush();
}

void Locks::return_lease() {
  lease_ = LockMode::kNone;
  lease_recalled_ = false;
  group_.post(*group_.find(kLessor), {.what = What::kReturnLease});
}

void Locks::return_lease_if_due() {
  if (lease_recalled_ && !lease_unused_ && lease_users_ == 0) return_lease();
}

bool Locks::on_control(Member& from, const WindowControl& control) {
  switch (control.what) {
    case What::kLock:
      // Watching the waiter keeps the sweeps going while this rank computes.
      own_.request(from.rank, control.mode) ? grant_to(from.rank) : group_.watch(from);
      return true;
    case What::kLocked:
      from.granted = true;
      return true;
    case What::kUnlock:
      if (!own_.held()) return false;
      --from.holds;
      own_.release([this](int next) { grant_to(next); });
      return true;
    case What::kAskLease:
      whole_.request(from.rank, control.mode, control.urgent != 0) ? lease_to(from.rank)
                                                                   : group_.watch(from);
      recall_if_contended();
      return true;
    case What::kUrgeLease:
      if (whole_.urge(from.rank)) lease_to(from.rank);
      recall_if_contended();
      return true;
    case What::kLease:
      lease_ = control.mode;
      lease_asked_ = false;
      lease_unused_ = true;
      return true;
    case What::kRecallLease:
      lease_recalled_ = lease_ != LockMode::kNone;  // It may have crossed our return.
      return_lease_if_due();
      return true;
    case What::kReturnLease:
      if (!whole_.held()) return false;
      --from.holds;
      whole_.release([this](int next) { lease_to(next); });
      if (!whole_.held()) to_recall_.clear();
      recall_if_contended();
      return true;
    default:
      return false;
  }
}

void Locks::grant_to(int rank) {
  Member& holder = *group_.find(rank);
  ++holder.holds;
  group_.post(holder, {.what = What::kLocked});
}

void Locks::lease_to(int rank) {
  Member& holder = *group_.find(rank);
  ++holder.holds;
  group_.post(holder, {.what = What::kLease, .mode = whole_.mode()});
  to_recall_.push_back(rank);
}

void Locks::recall_if_contended() {
  if (!whole_.contended()) return;
  for (const int rank : to_recall_) group_.post(*group_.find(rank), {.what = What::kRecallLease});
  to_recall_.clear();
}

}  // namespace roceway::protocol::rma
