#include "protocol/rma/sync/epochs.h"

#include <mutex>

#include "base/random.h"
#include "protocol/monitor/state_reader.h"

namespace roceway::protocol::rma {
namespace {

using What = WindowControl::What;

}  // namespace

bool Epochs::admit(Member& target) {
  if (kind_ == Kind::kAfterFence || kind_ == Kind::kFence) return true;
  if (kind_ != Kind::kStart) return has_locked(&target);
  if (target.in_group) await_post(target);
  return target.in_group;
}

// A peer with open accesses is watched for as long.
template <typename Tag>
bool Epochs::drain(const OpenAccesses<Tag>& open, bool local) noexcept {
  const std::uint64_t serial = group_.service.accesses.last_serial();
  WaitMeter& meter = group_.service.ledger.wait_meter;
  const WaitMeter::Scope waiting{meter};
  bool polled = false;
  for (; !open.done_up_to(serial) && !(local && open.borrowing == 0); polled = true) {
    if (meter.is_timing()) meter.on_arrival(&open.list.front()->backlog->queues.peer());
    group_.poll();
  }
  group_.service.rdma.count_copies();
  order_memory();
  return polled;
}

Status Epochs::fence(bool ends, bool begins) {
  const std::lock_guard locked{group_.service.lock};
  if (kind_ > Kind::kFence || exposed_) return Status::kWrongEpoch;
  drain(group_.open);
  if (ends || begins) group_.barrier();
  kind_ = begins ? Kind::kAfterFence : Kind::kNone;
  return Status::kOk;
}

Status Epochs::post(std::span<const int> ranks, bool unchecked) {
  const std::lock_guard locked{group_.service.lock};
  if (exposed_ || kind_ == Kind::kFence) return Status::kWrongEpoch;
  if (kind_ == Kind::kAfterFence) kind_ = Kind::kNone;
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
  const std::lock_guard locked{group_.service.lock};
  if (!may_begin()) return Status::kWrongEpoch;
  kind_ = Kind::kStart;
  for (const int rank : ranks) {
    Member& target = group_.meet(rank);
    target.in_group = true;
    target.awaits_post = !unchecked;
    targets_.push_back(&target);
  }
  return Status::kOk;
}

void Epochs::await_post(Member& target) {
  group_.wait(target, [&] { return !target.awaits_post || target.posts != 0; });
  if (std::exchange(target.awaits_post, false)) --target.posts;
}

Status Epochs::complete() {
  const std::lock_guard locked{group_.service.lock};
  if (kind_ != Kind::kStart) return Status::kWrongEpoch;
  order_memory();
  // Each target hears as soon as it can, whatever the others do: it may be what they wait for.
  for (Member* const target : targets_) {
    target->in_group = false;
    if (target->awaits_post && target->posts == 0) {
      ++target->posts_forgone;
    } else {
      await_post(*target);
      group_.post_after_accesses(*target, {.what = What::kCompleted});
      target->backlog.queues.flush();
    }
  }
  targets_.clear();
  drain(group_.open);
  kind_ = Kind::kNone;
  return Status::kOk;
}

bool Epochs::exposure_has_ended() noexcept {
  for (; !origins_.empty() && origins_.back()->completions != 0; origins_.pop_back()) {
    --origins_.back()->completions;
  }
  if (!origins_.empty()) {
    group_.watch(*origins_.back());
    return false;
  }
  exposed_ = false;
  order_memory();
  return true;
}

Status Epochs::wait() {
  const std::lock_guard locked{group_.service.lock};
  if (!exposed_) return Status::kWrongEpoch;
  WaitMeter& meter = group_.service.ledger.wait_meter;
  const WaitMeter::Scope waiting{meter};
  while (!exposure_has_ended()) {
    meter.on_arrival(&origins_.back()->backlog.queues.peer());
    group_.poll_for(*origins_.back());
  }
  return Status::kOk;
}

Status Epochs::test(bool& ended) {
  const std::lock_guard locked{group_.service.lock};
  if (!exposed_) return Status::kWrongEpoch;
  group_.poll();
  ended = exposure_has_ended();
  return Status::kOk;
}

Status Epochs::lock(int rank, LockMode mode, bool unchecked) {
  const std::lock_guard locked{group_.service.lock};
  Member& target = group_.meet(rank);
  if ((!may_begin() && kind_ != Kind::kLocks) || target.lock != LockMode::kNone) {
    return Status::kWrongEpoch;
  }
  kind_ = Kind::kLocks;
  ++locked_;
  target.lock = mode;
  target.unchecked = target.granted = unchecked;
  if (!unchecked) locks_.lock(target);
  order_memory();
  return Status::kOk;
}

Status Epochs::unlock(int rank) {
  const std::lock_guard locked{group_.service.lock};
  Member* const target = group_.find(rank);
  if (target == nullptr || !target->granted) return Status::kWrongEpoch;
  release(*target);
  return Status::kOk;
}

void Epochs::release(Member& target) {
  target.granted = false;
  const bool sends_nothing = target.unchecked || group_.all_mapped;
  const bool polled = drain(target.backlog);
  if (!target.unchecked) locks_.unlock(target);
  target.lock = LockMode::kNone;
  if (--locked_ == 0) kind_ = Kind::kNone;
  if (!polled && sends_nothing) group_.poll_in_passing();  // As in flush().
}

Status Epochs::lock_all(bool unchecked) {
  const std::lock_guard locked{group_.service.lock};
  if (!may_begin()) return Status::kWrongEpoch;
  kind_ = Kind::kLockingAll;
  all_unchecked_ = unchecked;
  if (!unchecked) locks_.lock_all();
  kind_ = Kind::kLockAll;
  order_memory();
  return Status::kOk;
}

Status Epochs::unlock_all() {
  const std::lock_guard locked{group_.service.lock};
  if (kind_ != Kind::kLockAll) return Status::kWrongEpoch;
  release_all();
  return Status::kOk;
}

void Epochs::release_all() {
  kind_ = Kind::kLockingAll;
  if (!drain(group_.open)) group_.poll_in_passing();  // As in flush(), and to hear of a recall.
  if (!all_unchecked_) locks_.unlock_all();
  kind_ = Kind::kNone;
}

Status Epochs::flush_under_lock(int rank, bool local) {
  const std::lock_guard locked{group_.service.lock};
  const Member* const target = group_.find(rank);
  if (!has_locked(target)) return Status::kWrongEpoch;
  // A program that spins on its own memory would leave what it waits for to the keeper.
  if ((target == nullptr || !drain(target->backlog, local)) && !local) group_.poll_in_passing();
  return Status::kOk;
}

Status Epochs::flush_all(bool local) {
  if (group_.allows_unlocked_calls() && has_locked_any() && flush_unlocked(local))
    return Status::kOk;
  const std::lock_guard locked{group_.service.lock};
  if (!has_locked_any()) return Status::kWrongEpoch;
  if (!drain(group_.open, local) && !local) group_.poll_in_passing();
  return Status::kOk;
}

void Epochs::sync() noexcept {
  if (group_.allows_unlocked_calls() && flush_unlocked(false)) return;
  const std::lock_guard locked{group_.service.lock};
  group_.poll_in_passing();
  order_memory();
}

Status Epochs::close() {
  const std::lock_guard locked{group_.service.lock};
  if (kind_ == Kind::kStart || exposed_) return Status::kWrongEpoch;
  // MPI forbids it, but programs do free a window that they have locked.
  if (kind_ == Kind::kLockAll) release_all();
  for (Member* const target : group_.known()) {
    if (target->granted) release(*target);
  }
  drain(group_.open);
  group_.barrier();
  return Status::kOk;
}

void Epochs::list_waits(std::vector<diagnosis::Operation>& waits,
                        std::vector<diagnosis::Operation>& locks) const {
  using Listed = diagnosis::Operation;
  const WindowName& name = group_.name;
  const std::uint64_t window =
      mix(std::uint64_t{name.job} << 32 | name.rank) + static_cast<std::uint32_t>(name.window);
  const auto describe = [&](Listed::Kind kind, const Member* member) {
    const Peer* const peer = member != nullptr ? &member->backlog.queues.peer() : nullptr;
    return Listed{.kind = kind,
                  .exclusive = member != nullptr && member->lock == LockMode::kExclusive,
                  .peer = world_rank(group_.service.ledger.peers, peer),
                  .window = window};
  };
  const Member* const awaited = group_.awaited;
  const std::size_t before = waits.size();
  if (kind_ == Kind::kLockAll && !all_unchecked_)
    locks.push_back(describe(Listed::Kind::kLock, nullptr));
  for (const Member* const member : group_.known()) {
    if (member->lock == LockMode::kNone || member->unchecked) continue;
    if (member->granted || awaited != nullptr) {
      (member->granted ? locks : waits).push_back(describe(Listed::Kind::kLock, member));
    }
  }
  if (awaited == nullptr || waits.size() != before) return;
  // What is left is a question that the peer's keeper answers.
  const bool in_epoch = awaited->awaits_post || (!origins_.empty() && awaited == origins_.back());
  waits.push_back(kind_ == Kind::kLockingAll ? describe(Listed::Kind::kLock, nullptr)
                  : group_.in_barrier        ? describe(Listed::Kind::kFence, awaited)
                  : in_epoch                 ? describe(Listed::Kind::kEpoch, awaited)
                                             : describe(Listed::Kind::kTransfer, awaited));
}

bool Epochs::on_control(Member& from, const WindowControl& control) {
  switch (control.what) {
    case What::kArrived:
      return group_.on_arrived(control.round);
    case What::kPosted:
      if (from.posts_forgone == 0) {
        ++from.posts;
      } else {
        --from.posts_forgone;
        group_.post(from, {.what = What::kCompleted});
      }
      return true;
    case What::kCompleted:
      ++from.completions;
      return true;
    default:
      return locks_.on_control(from, control);
  }
}

}  // namespace roceway::protocol::rma
