#include "endpoint/transport.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "endpoint/active_state.h"

namespace roceway::endpoint {
namespace {

// While the engine has only to listen for newcomers, as with NICs or in a job on one host, it is
// polled only now and then: that spares most polls a system call and a reading of the clock. With
// NICs, the engine is polled only when the idle watch has seen something.
constexpr unsigned kPollsPerClockReading = 16;
constexpr Duration kIdlePollInterval = 100us;
constexpr Duration kHousekeepingInterval = 100ms;
constexpr unsigned kTimersPerPoll = 16;
constexpr unsigned kPollsToCatchUp = 256;
// Timers wait at most this long for the program's own polls. Even with an acknowledgement's own
// delay added, the wait stays below the peer's timeout.
constexpr Duration kLongestTimerDelay = congestion::kAckDelay / 2;
// This many polls take more completions than any device can have had. There must be a limit, as
// packets may keep coming.
constexpr unsigned kPollsToEmpty = 8192;

}  // namespace

Transport::Transport(const Environment& environment, Memory& memory, Listener& listener)
    : env_{environment},
      token_{env_.host.random().next()},
      path_reporter_{env_.host, env_.counters, env_.log},
      send_buffers_{memory, env_.host.nics().empty() ? kMaxEngineMessage : kMaxNicMessage},
      reassembly_pool_{memory},
      devices_{env_, memory, identity_of(token_)},
      control_{env_, devices_, token_},
      upcalls_{listener, reassembly_pool_},
      parts_{env_,           memory,         send_buffers_, reassembly_pool_, operations_,
             request_chain_, devices_,       control_,      upcalls_,         timer_queue_,
             hosts_,         path_reporter_, scan_budget_,  probe_queue_,     rc_resources_},
      router_{env_, devices_, control_, parts_} {
  if (!send_buffers_.preallocate())
    throw Error{env_.host.name() + ": " + explain_shortage(env_.host)};
  now_ = env_.host.now();
  timers_.set(Timer::kHousekeeping, Instant{});
  timers_.set(Timer::kIdlePoll, Instant{});
}

device::Capabilities Transport::capabilities() const noexcept {
  // Atomics are software RMAs, and datagrams go through the engine where they must.
  device::Capabilities common = devices_.all().front()->device().capabilities();
  for (const auto& local : devices_.all()) {
    common.max_message = std::min(common.max_message, local->device().capabilities().max_message);
  }
  return common;
}

Connection& Transport::connect(const Address& peer) {
  Connection& connection = router_.connection_to(peer, false);
  if (!connection.idle_state().readiness.ready()) connection.active_state().start();
  return connection;
}

unsigned Transport::progress() noexcept {
  upcalls_.set_allowed(true);
  unsigned events = has_news() ? upcalls_.run_deferred() : 0;
  events += poll();
  if (has_news()) [[unlikely]] {
    events += upcalls_.run_deferred();
  }
  return events;
}

unsigned Transport::maintain() noexcept {
  upcalls_.set_allowed(false);
  return poll();
}

unsigned Transport::poll() noexcept {
  LocalDevice& engine = devices_.get(kEngineIndex);
  const bool engine_busy = engine.in_use() || devices_.engine_expects_traffic(now_) || woken_;
  const bool look = engine_busy || ++polls_ % kPollsPerClockReading == 0;
  if (look) {
    now_ = env_.host.now();
    if (watched_ && (!devices_.idle_watch()->is_quiet() || timers_.is_due(Timer::kIdlePoll, now_)))
        [[unlikely]] {
      on_descriptor_ready();
    }
  }
  unsigned events = 0;
  for (const auto& nic : std::span{devices_.all()}.subspan(1)) events += poll_device(*nic);
  if (look && (engine_busy || timers_.is_due(Timer::kIdlePoll, now_))) {
    const unsigned of_engine = poll_device(engine);
    timers_.set(Timer::kIdlePoll, of_engine != 0 ? now_ : now_ + kIdlePollInterval);
    events += of_engine;
    if (of_engine == 0 && !engine_busy && !woken_ && devices_.idle_watch() != nullptr) {
      watch_idle_descriptors();
    }
  }
  if (router_.had_pings()) [[unlikely]] {
    // A rank that is seldom scheduled must see the pings and pongs of all paths together, or the
    // paths whose pongs it sees late would seem silent.
    events += drain_devices(kPollsToCatchUp);
    router_.clear_had_pings();
  }
  if (!look) return events;
  if (woken_ || timers_.is_due(Timer::kHousekeeping, now_) || timer_queue_.is_due(now_))
      [[unlikely]] {
    // An answer that lies unread is not overdue, and asking again would only add to the pile. But
    // what is read before the program wants it costs a copy more, so the program's own polls go
    // first.
    timers_due_since_ = std::min(timers_due_since_, now_);
    if (events != 0 && !woken_ && now_ < timers_due_since_ + kLongestTimerDelay &&
        ++polls_while_due_ < kPollsToCatchUp) {
      return events;
    }
    events += drain_devices(kPollsToCatchUp - std::exchange(polls_while_due_, 0));
    const unsigned left = run_timers();
    // Timers that are still due have had their wait, and run at the next poll.
    if (left == 0) timers_due_since_ = kNever;
    events += left;
  }
  return events;
}

void Transport::watch_idle_descriptors() noexcept {
  Wakeups& wakeups = idle_wakeups_;
  wakeups.descriptors.clear();
  wakeups.deadline = kNever;
  devices_.get(kEngineIndex).device().add_wakeups(wakeups);
  for (const auto& local : devices_.all()) local->device().add_event_wakeups(wakeups);
  devices_.prober().add_wakeups(wakeups);
  env_.host.add_link_wakeups(wakeups);
  watched_ = devices_.idle_watch()->watch(wakeups.descriptors);
  if (watched_) {
    timers_.set(Timer::kIdlePoll, wakeups.deadline);
  } else {
    for (const auto& local : devices_.all()) local->device().on_event();
  }
}

void Transport::on_descriptor_ready() noexcept {
  watched_ = false;
  for (const auto& local : devices_.all()) local->device().on_event();
  devices_.prober().serve();
  control_.follow_links();
  timers_.set(Timer::kIdlePoll, now_);
}

unsigned Transport::poll_device(LocalDevice& local) noexcept {
  const std::size_t count = local.device().poll(now_, completions_);
  if (count == 0) {
    local.datagrams().on_drained();
    router_.end_batch();
  }
  for (const device::Completion& completion : std::span{completions_}.first(count)) {
    if (DatagramPort& port = local.datagrams(); completion.qpn == port.qpn()) {
      const MutableBytes bytes = port.on_completion(completion);
      if (!bytes.empty()) {
        port.on_datagram(now_);
        router_.on_datagram(now_, bytes,
                            {local.index(), completion.path, completion.source, completion.marked});
      }
      if (!completion.more) router_.end_batch();
      port.finish(completion);
    } else if (completion.kind == device::WorkKind::kRead && completion.context == nullptr) {
      if (Lane* const verified = local.find(completion.qpn)) {
        verified->active_state.on_verification_ended(*verified, completion.status);
      }
    } else if (completion.kind < device::WorkKind::kReceive) {
      auto& operation = *static_cast<Operation*>(completion.context);
      operation.lane->active_state.on_completion(operation, completion.status);
    } else if (completion.kind < device::WorkKind::kFailure) {
      on_receive(local, completion);
    } else if (Lane* const lane = local.find(completion.qpn)) {
      if (completion.kind == device::WorkKind::kFailure) {
        lane->active_state.on_error(*lane, completion.status);
      } else {
        lane->active_state.on_acknowledged(*lane, completion.length);
      }
    }
  }
  return static_cast<unsigned>(count);
}

void Transport::on_receive(LocalDevice& local, const device::Completion& completion) noexcept {
  auto& buffer = *static_cast<Buffer*>(completion.context);
  Lane* const lane = local.find(completion.qpn);
  if (lane == nullptr) [[unlikely]] {
    local.repost(buffer);
    return;
  }
  if (completion.status != device::CompletionStatus::kOk) [[unlikely]] {
    lane->active_state.on_error(*lane, completion.status);
  } else if (completion.kind != device::WorkKind::kReceive) {
    if (completion.kind == device::WorkKind::kReceiveOfWrite) lane->on_write_served();
  } else {
    const std::size_t deferred = upcalls_.deferred_messages();
    const MutableBytes message = buffer.memory.first(completion.length);
    if (completion.pieces == nullptr) {
      lane->active_state.on_received(*lane, message);
    } else {
      on_scattered(*lane, message, *completion.pieces);
    }
    if (upcalls_.deferred_messages() > deferred) [[unlikely]] {
      upcalls_.withhold(local, buffer);
      return;
    }
  }
  local.repost(buffer);
}

void Transport::on_scattered(Lane& lane, MutableBytes message,
                             std::span<const Bytes> pieces) noexcept {
  Scattered scattered{message.data(), pieces};
  scattered.gather(message.first(kMessageHeaderSize));
  const bool for_listener =
      upcalls_.allowed() && MessageHeader::read(message).kind == MessageHeader::kForListener;
  if (!for_listener) scattered.gather(message);
  lane.active_state.on_received(lane, message, for_listener ? &scattered : nullptr);
}

unsigned Transport::run_timers() noexcept {
  const bool housekeeping_is_due = timers_.is_due(Timer::kHousekeeping, now_);
  const bool woken = std::exchange(woken_, false);
  if (woken || (housekeeping_is_due && !watched_)) devices_.prober().serve();
  if (housekeeping_is_due) {
    timers_.set(Timer::kHousekeeping, now_ + kHousekeepingInterval);
    reopen_ports();
    if (woken || !watched_) control_.follow_links();
    for (const fabric::OpenNic& nic : env_.host.nics()) {
      if (nic.cache) nic.cache->forget_unmapped();
    }
  }
  unsigned count = 0;
  for (; count < kTimersPerPoll && timer_queue_.is_due(now_); ++count) {
    const auto [due, connection] = timer_queue_.pop();
    connection->on_timer(env_.host.now(), due);
  }
  if (rc_resources_.has_lanes_to_drain()) drain_lanes();
  return count == kTimersPerPoll ? 1 : 0;
}

unsigned Transport::drain_devices(unsigned most_polls) noexcept {
  unsigned events = 0;
  const bool engine_is_empty = watched_ && !woken_ && !timers_.is_running(Timer::kIdlePoll);
  for (const auto& local : std::span{devices_.all()}.subspan(engine_is_empty ? 1 : 0)) {
    for (unsigned polls = 0; polls < most_polls && poll_device(*local) != 0; ++polls) ++events;
  }
  return events;
}

void Transport::drain_lanes() noexcept {
  timers_.set(Timer::kIdlePoll, now_);  // The engine is drained too.
  List<Lane> closing;
  rc_resources_.take_lanes_to_drain(closing);
  for (Lane& lane : closing) lane.destroy_queue_pair();
  drain_devices(kPollsToEmpty);
  while (Lane* const lane = closing.pop_front()) {
    lane->device.remove(lane->qpn);
    lane->active_state.on_drained(*lane);
  }
}

void Transport::reopen_ports() noexcept {
  for (const auto& local : devices_.all()) {
    DatagramPort& port = local->datagrams();
    if (!port.broken() || port.qpn() == Qpn{}) continue;
    port.close();
    drain_devices(kPollsToEmpty);
    try {
      static_cast<void>(port.open(local->device()));
    } catch (const Error&) {
      port.forget_number();  // The device's paths do without UD from now on.
    }
  }
}

void Transport::add_wakeups(Wakeups& wakeups) noexcept {
  woken_ = true;
  for (const auto& local : devices_.all()) {
    local->device().add_wakeups(wakeups);
    const DatagramPort& port = local->datagrams();
    if (port.broken() && port.qpn() != Qpn{}) wakeups.at(timers_.deadline(Timer::kHousekeeping));
  }
  devices_.prober().add_wakeups(wakeups);
  if (!timer_queue_.empty()) wakeups.at(timer_queue_.earliest());
}

}  // namespace roceway::endpoint
