#include "protocol/rma/sync/epochs.h"

#include <mutex>

#include "base/random.h"
#include "protocol/monitor/state_reader.h"

namespace roceway::protocol::rma {
namespace {

using What = WindowControl::What;

}  // namespace

bool Epochs::admit(Member& target) {
  if (epoch_ == Epoch::kAfterFence || epoch_ == Epoch::kFence) return true;
  if (epoch_ != Epoch::kStart) return has_locked(&target);
  if (target.pscw.is_target()) await_post(target);
  return target.pscw.is_target();
}

// No peer needs to be watched here, as one with open accesses is checked on anyway.
template <typename Tag>
bool Epochs::drain(const OpenAccesses<Tag>& open, bool local) noexcept {
  const std::uint64_t serial = accesses_.last_serial();
  const WaitMeter::Scope waiting{meter_};
  bool polled = false;
  for (; !open.done_up_to(serial) && !(local && open.borrowing == 0); polled = true) {
    if (meter_.is_timing()) meter_.on_arrival(&open.list.front()->backlog->queues.peer());
    waiter_.poll();
  }
  rdma_.count_copies();
  order_memory();
  return polled;
}

Status Epochs::fence(bool ends, bool begins) {
  const std::lock_guard locked{lock_};
  if (epoch_ > Epoch::kFence || exposed_) return Status::kWrongEpoch;
  drain(group_.open());
  if (ends || begins) barrier_.wait();
  epoch_ = begins ? Epoch::kAfterFence : Epoch::kNone;
  return Status::kOk;
}

Status Epochs::post(std::span<const int> ranks, bool unchecked) {
  const std::lock_guard locked{lock_};
  if (exposed_ || epoch_ == Epoch::kFence) return Status::kWrongEpoch;
  if (epoch_ == Epoch::kAfterFence) epoch_ = Epoch::kNone;
  exposed_ = true;
  order_memory();
  for (const int rank : ranks) {
    Member& origin = group_.meet(rank);
    origins_.push_back(&origin);
    if (!unchecked) group_.send(origin, {.what = What::kPosted});
  }
  return Status::kOk;
}

Status Epochs::start(std::span<const int> ranks, bool unchecked) {
  const std::lock_guard locked{lock_};
  if (!may_begin()) return Status::kWrongEpoch;
  epoch_ = Epoch::kStart;
  for (const int rank : ranks) {
    Member& target = group_.meet(rank);
    target.pscw.start(unchecked);
    targets_.push_back(&target);
  }
  return Status::kOk;
}

void Epochs::await_post(Member& target) {
  waiter_.wait(target, [&] { return !target.pscw.lacks_post(); });
  target.pscw.use_post();
}

Status Epochs::complete() {
  const std::lock_guard locked{lock_};
  if (epoch_ != Epoch::kStart) return Status::kWrongEpoch;
  order_memory();
  // Each target is told as soon as it can be, whatever the others do: they may be waiting for it.
  for (Member* const target : targets_) {
    if (target->pscw.complete()) {
      await_post(*target);
      group_.post_after_accesses(*target, {.what = What::kCompleted});
      target->flush();
    }
  }
  targets_.clear();
  drain(group_.open());
  epoch_ = Epoch::kNone;
  return Status::kOk;
}

bool Epochs::exposure_has_ended() noexcept {
  while (!origins_.empty() && origins_.back()->pscw.take_complete()) origins_.pop_back();
  if (!origins_.empty()) {
    waiter_.watch(*origins_.back());
    return false;
  }
  exposed_ = false;
  order_memory();
  return true;
}

Status Epochs::wait() {
  const std::lock_guard locked{lock_};
  if (!exposed_) return Status::kWrongEpoch;
  const WaitMeter::Scope waiting{meter_};
  while (!exposure_has_ended()) {
    meter_.on_arrival(&origins_.back()->peer());
    waiter_.poll_for(*origins_.back());
  }
  return Status::kOk;
}

Status Epochs::test(bool& ended) {
  const std::lock_guard locked{lock_};
  if (!exposed_) return Status::kWrongEpoch;
  waiter_.poll();
  ended = exposure_has_ended();
  return Status::kOk;
}

Status Epochs::lock(int rank, LockMode mode, bool unchecked) {
  const std::lock_guard locked{lock_};
  Member& target = group_.meet(rank);
  if ((!may_begin() && epoch_ != Epoch::kLocks) || target.lock.mode() != LockMode::kNone) {
    return Status::kWrongEpoch;
  }
  epoch_ = Epoch::kLocks;
  ++locked_;
  target.lock.request(mode, unchecked);
  if (!unchecked) locks_.lock(target);
  order_memory();
  return Status::kOk;
}

Status Epochs::unlock(int rank) {
  const std::lock_guard locked{lock_};
  Member* const target = group_.find(rank);
  if (target == nullptr || !target->lock.is_granted()) return Status::kWrongEpoch;
  release(*target);
  return Status::kOk;
}

void Epochs::release(Member& target) {
  target.lock.begin_release();
  const bool sends_nothing = target.lock.is_unchecked() || group_.all_mapped();
  const bool polled = drain(target.backlog);
  if (!target.lock.is_unchecked()) locks_.unlock(target);
  target.lock.end_release();
  if (--locked_ == 0) epoch_ = Epoch::kNone;
  if (!polled && sends_nothing) waiter_.poll_in_passing();  // See flush_under_lock().
}

Status Epochs::lock_all(bool unchecked) {
  const std::lock_guard locked{lock_};
  if (!may_begin()) return Status::kWrongEpoch;
  epoch_ = Epoch::kLockingAll;
  all_unchecked_ = unchecked;
  if (!unchecked) locks_.lock_all();
  epoch_ = Epoch::kLockAll;
  order_memory();
  return Status::kOk;
}

Status Epochs::unlock_all() {
  const std::lock_guard locked{lock_};
  if (epoch_ != Epoch::kLockAll) return Status::kWrongEpoch;
  release_all();
  return Status::kOk;
}

void Epochs::release_all() {
  epoch_ = Epoch::kLockingAll;
  // The poll is that of flush_under_lock(), and also brings any recall of the lease.
  if (!drain(group_.open())) waiter_.poll_in_passing();
  if (!all_unchecked_) locks_.unlock_all();
  epoch_ = Epoch::kNone;
}

Status Epochs::flush_under_lock(int rank, bool local) {
  const std::lock_guard locked{lock_};
  const Member* const target = group_.find(rank);
  if (!has_locked(target)) return Status::kWrongEpoch;
  // Without a poll, a program that spins on its own memory would leave all progress to the keeper.
  if ((target == nullptr || !drain(target->backlog, local)) && !local) waiter_.poll_in_passing();
  return Status::kOk;
}

Status Epochs::flush_all(bool local) {
  if (group_.allows_unlocked_calls() && has_locked_any() && flush_unlocked(local)) {
    return Status::kOk;
  }
  const std::lock_guard locked{lock_};
  if (!has_locked_any()) return Status::kWrongEpoch;
  if (!drain(group_.open(), local) && !local) waiter_.poll_in_passing();
  return Status::kOk;
}

void Epochs::sync() noexcept {
  if (group_.allows_unlocked_calls() && flush_unlocked(false)) return;
  const std::lock_guard locked{lock_};
  waiter_.poll_in_passing();
  order_memory();
}

Status Epochs::close() {
  const std::lock_guard locked{lock_};
  if (epoch_ == Epoch::kStart || exposed_) return Status::kWrongEpoch;
  // MPI forbids it, but programs do free a window that they have locked.
  if (epoch_ == Epoch::kLockAll) release_all();
  for (Member* const target : group_.known()) {
    if (target->lock.is_granted()) release(*target);
  }
  drain(group_.open());
  barrier_.wait();
  return Status::kOk;
}

void Epochs::list_waits(const Peers& peers, std::vector<diagnosis::Operation>& waits,
                        std::vector<diagnosis::Operation>& locks) const {
  using Listed = diagnosis::Operation;
  const WindowName& name = group_.name();
  const std::uint64_t window =
      mix(std::uint64_t{name.job} << 32 | name.rank) + static_cast<std::uint32_t>(name.window);
  const auto describe = [&](Listed::Kind kind, const Member* member) {
    const Peer* const peer = member != nullptr ? &member->peer() : nullptr;
    return Listed{.kind = kind,
                  .exclusive = member != nullptr && member->lock.mode() == LockMode::kExclusive,
                  .peer = world_rank(peers, peer),
                  .window = window};
  };
  const Member* const awaited = waiter_.awaited();
  const std::size_t before = waits.size();
  if (epoch_ == Epoch::kLockAll && !all_unchecked_) {
    locks.push_back(describe(Listed::Kind::kLock, nullptr));
  }
  for (const Member* const member : group_.known()) {
    if (member->lock.mode() == LockMode::kNone || member->lock.is_unchecked()) continue;
    if (member->lock.is_granted() || awaited != nullptr) {
      (member->lock.is_granted() ? locks : waits).push_back(describe(Listed::Kind::kLock, member));
    }
  }
  if (awaited == nullptr || waits.size() != before) return;
  // Any wait but for a lock, a barrier or an epoch is for an answer that the peer's keeper gives.
  const bool in_epoch =
      awaited->pscw.awaits_post() || (!origins_.empty() && awaited == origins_.back());
  waits.push_back(epoch_ == Epoch::kLockingAll ? describe(Listed::Kind::kLock, nullptr)
                  : barrier_.is_waiting()      ? describe(Listed::Kind::kFence, awaited)
                  : in_epoch                   ? describe(Listed::Kind::kEpoch, awaited)
                                               : describe(Listed::Kind::kTransfer, awaited));
}

bool Epochs::on_control(Member& from, const WindowControl& control) {
  switch (control.what) {
    case What::kArrived:
      return barrier_.on_arrived(control.round);
    case What::kPosted:
      if (from.pscw.on_posted()) group_.post(from, {.what = What::kCompleted});
      return true;
    case What::kCompleted:
      from.pscw.on_completed();
      return true;
    case What::kLocked:
      Locks::on_locked(from);
      return true;
    case What::kLease:
      locks_.on_lease(control.mode);
      return true;
    case What::kRecallLease:
      locks_.on_recall();
      return true;
    default:
      return lock_server_.on_control(from, control);
  }
}

}  // namespace roceway::protocol::rma
