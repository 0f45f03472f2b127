#include "endpoint/transport.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "endpoint/active_state.h"
#include "endpoint/path/pong.h"

namespace roceway::endpoint {
namespace {

// While the engine has only to listen for newcomers, as with NICs or in a job on one host, it is
// looked at only now and then: that spares most polls a system call and a reading of the clock.
// With NICs, it is looked at only when the idle watch has seen something.
constexpr unsigned kPollsPerIdleLook = 16;
constexpr Duration kIdleLookInterval = 100us;
constexpr Duration kHousekeepingInterval = 100ms;
constexpr unsigned kTimersPerPoll = 16;
constexpr unsigned kPollsToCatchUp = 256;
// With an acknowledgement's own delay, this stays below the peer's timeout.
constexpr Duration kLongestTimerDelay = congestion::kAckDelay / 2;
// More than any device can have had. There must be a limit, as packets may keep coming.
constexpr unsigned kPollsToEmpty = 8192;

}  // namespace

Transport::Transport(const Environment& environment, Memory& memory, Listener& listener)
    : shared_{environment, memory, listener}, now_{environment.host.now()} {}

device::Capabilities Transport::capabilities() const noexcept {
  // Atomics are software RMAs, and datagrams go through the engine where they must.
  device::Capabilities common = shared_.rails.front()->device().capabilities();
  for (const auto& rail : shared_.rails) {
    common.max_message = std::min(common.max_message, rail->device().capabilities().max_message);
  }
  return common;
}

Connection& Transport::connect(const Address& peer) {
  Connection& connection = connections_.try_emplace(peer.token, shared_, peer, false).first->second;
  if (!connection.idle_state().ready) connection.active_state().start();
  return connection;
}

unsigned Transport::progress() noexcept {
  shared_.delivering = true;
  unsigned events = has_news() ? report_news() : 0;
  events += poll();
  if (has_news()) [[unlikely]] {
    events += report_news();
  }
  return events;
}

unsigned Transport::maintain() noexcept {
  shared_.delivering = false;
  return poll();
}

unsigned Transport::report_news() noexcept {
  unsigned events = 0;
  for (; !shared_.deferred.empty(); ++events) {
    const PooledMessage held = shared_.deferred.front();
    shared_.deferred.pop_front();
    shared_.deliver(held.bytes());
    BufferPool::give_back(*held.buffer);
  }
  for (const auto& [rail, buffer] : withheld_) rail->repost(*buffer);
  withheld_.clear();
  for (; !shared_.failed.empty(); ++events) {
    shared_.listener.on_failure(shared_.failed.pop_front()->connection());
  }
  for (; !shared_.ending.empty(); ++events) shared_.ending.pop_front()->retire();
  return events;
}

unsigned Transport::poll() noexcept {
  RailDevice& engine = *shared_.rails[kEngineRail];
  const bool engine_busy = engine.in_use() || now_ < shared_.engine_busy_until || woken_;
  const bool look = engine_busy || ++polls_ % kPollsPerIdleLook == 0;
  if (look) {
    now_ = shared_.host.now();
    if (watched_ && (!shared_.port.idle_watch->is_quiet() || now_ >= next_idle_poll_))
        [[unlikely]] {
      on_descriptor_ready();
    }
  }
  unsigned events = 0;
  for (const auto& nic : std::span{shared_.rails}.subspan(1)) events += poll_rail(*nic);
  if (look && (engine_busy || now_ >= next_idle_poll_)) {
    const unsigned of_engine = poll_rail(engine);
    next_idle_poll_ = of_engine != 0 ? now_ : now_ + kIdleLookInterval;
    events += of_engine;
    if (of_engine == 0 && !engine_busy && !woken_ && shared_.port.idle_watch)
      watch_idle_descriptors();
  }
  if (probed_) [[unlikely]] {
    // A rank that is seldom scheduled must see the probes of all paths together, or those that it
    // sees late would seem lost.
    events += drain_devices(kPollsToCatchUp);
    probed_ = false;
  }
  if (!look) return events;
  if (woken_ || now_ >= next_chores_ ||
      (!shared_.timers.empty() && now_ >= shared_.timers.top().first)) [[unlikely]] {
    // An answer that lies unread is not overdue, and asking again would only add to the pile. But
    // what is read before the program wants it costs a copy more, so its own polls go first.
    timers_due_since_ = std::min(timers_due_since_, now_);
    if (events != 0 && !woken_ && now_ < timers_due_since_ + kLongestTimerDelay &&
        ++polls_while_due_ < kPollsToCatchUp) {
      return events;
    }
    events += drain_devices(kPollsToCatchUp - std::exchange(polls_while_due_, 0));
    const unsigned left = run_timers();
    // Those that are left have had their wait.
    if (left == 0) timers_due_since_ = kNever;
    events += left;
  }
  return events;
}

void Transport::watch_idle_descriptors() noexcept {
  Wakeups& wakeups = idle_wakeups_;
  wakeups.descriptors.clear();
  wakeups.deadline = kNever;
  shared_.rails[kEngineRail]->device().add_wakeups(wakeups);
  for (const auto& rail : shared_.rails) rail->device().add_event_wakeups(wakeups);
  shared_.port.prober->add_wakeups(wakeups);
  shared_.host.add_link_wakeups(wakeups);
  watched_ = shared_.port.idle_watch->watch(wakeups.descriptors);
  if (watched_) {
    next_idle_poll_ = wakeups.deadline;
  } else {
    for (const auto& rail : shared_.rails) rail->device().on_event();
  }
}

void Transport::on_descriptor_ready() noexcept {
  watched_ = false;
  for (const auto& rail : shared_.rails) rail->device().on_event();
  shared_.port.prober->serve();
  shared_.follow_links();
  next_idle_poll_ = now_;
}

unsigned Transport::poll_rail(RailDevice& rail) noexcept {
  const std::size_t count = rail.device().poll(now_, completions_);
  if (count == 0) {
    rail.datagrams().on_drained();
    end_batch();
  }
  for (const device::Completion& completion : std::span{completions_}.first(count)) {
    if (DatagramPort& port = rail.datagrams(); completion.qpn == port.qpn()) {
      const MutableBytes bytes = port.on_completion(completion);
      if (!bytes.empty()) {
        port.on_datagram(now_);
        on_datagram(bytes, {rail.number(), completion.path, completion.source, completion.marked});
      }
      if (!completion.more) end_batch();
      port.finish(completion);
    } else if (completion.kind == device::WorkKind::kRead && completion.context == nullptr) {
      if (Lane* const tried = rail.find(completion.qpn)) {
        tried->active_state.on_proof(*tried, completion.outcome);
      }
    } else if (completion.kind < device::WorkKind::kReceive) {
      auto& operation = *static_cast<Operation*>(completion.context);
      operation.lane->active_state.on_completion(operation, completion.outcome);
    } else if (completion.kind < device::WorkKind::kFailure) {
      on_receive(rail, completion);
    } else if (Lane* const lane = rail.find(completion.qpn)) {
      completion.kind == device::WorkKind::kFailure
          ? lane->active_state.on_error(*lane, completion.outcome)
          : lane->active_state.on_acknowledged(*lane, completion.length);
    }
  }
  return static_cast<unsigned>(count);
}

void Transport::on_receive(RailDevice& rail, const device::Completion& completion) noexcept {
  auto& buffer = *static_cast<Buffer*>(completion.context);
  Lane* const lane = rail.find(completion.qpn);
  if (lane == nullptr) [[unlikely]] {
    return rail.repost(buffer);
  }
  if (completion.outcome != device::CompletionStatus::kOk) [[unlikely]] {
    lane->active_state.on_error(*lane, completion.outcome);
  } else if (completion.kind != device::WorkKind::kReceive) {
    if (completion.kind == device::WorkKind::kReceiveOfWrite) ++lane->writes_served;
  } else {
    const std::size_t deferred = shared_.deferred.size();
    const MutableBytes message = buffer.memory.first(completion.length);
    completion.pieces == nullptr ? lane->active_state.on_received(*lane, message)
                                 : on_scattered(*lane, message, *completion.pieces);
    if (shared_.deferred.size() > deferred) [[unlikely]] {
      return withheld_.push_back({&rail, &buffer});
    }
  }
  rail.repost(buffer);
}

void Transport::on_scattered(Lane& lane, MutableBytes message,
                             std::span<const Bytes> pieces) noexcept {
  Scattered scattered{message.data(), pieces};
  scattered.gather(message.first(kMessageHeaderSize));
  const bool for_listener = shared_.delivering && MessageHeader::read(message).kind == 0;
  if (!for_listener) scattered.gather(message);
  lane.active_state.on_received(lane, message, for_listener ? &scattered : nullptr);
}

Connection* Transport::find(Token token, const Origin& origin) noexcept {
  const auto found = connections_.find(token);
  if (found == connections_.end()) return nullptr;
  // A NIC's datagrams come from any port.
  const bool from_its_port =
      origin.rail != kEngineRail || origin.path.remote.port == found->second.idle_state().port;
  return from_its_port || found->second.active_state().admits(origin) ? &found->second : nullptr;
}

void Transport::on_datagram(MutableBytes bytes, const Origin& origin) {
  Counters& counters = shared_.counters;
  if (!Datagram::is_one(bytes)) {
    const auto message = ControlMessage::decode(bytes);
    if (!message) return ++counters.dropped_malformed;
    Origin from = origin;
    from.is_probe = message->is_probe();
    return message->to == shared_.address.token ? on_control(*message, from)
                                                : ++counters.dropped_stray;
  }
  const auto datagram = Datagram::decode(bytes);
  if (!datagram) return ++counters.dropped_malformed;
  Connection* const connection = datagram->to == shared_.address.token
                                     ? meet(datagram->from, datagram->introduction, origin)
                                     : nullptr;
  if (connection == nullptr) return ++counters.dropped_stray;
  // The kernel may merge the datagrams of several ranks of one host.
  if (batch_from_ != connection) end_batch();
  connection->active_state().on_datagram(*datagram, bytes, origin);
  batch_from_ = connection;
}

inline void Transport::end_batch() noexcept {
  if (batch_from_ != nullptr)
    std::exchange(batch_from_, nullptr)->active_state().advance(shared_.host.now());
}

Connection* Transport::meet(Token token, Bytes introduction, const Origin& origin) {
  Connection* const known = find(token, origin);
  if (known != nullptr || introduction.empty()) return known;
  const auto peer = Address::from_introduction(token, introduction);
  const auto is_source = [&](const Contact& contact) {
    return contact.ip == origin.path.remote.ip;
  };
  if (!peer || std::none_of(peer->contacts.begin(), peer->contacts.end(), is_source))
    return nullptr;
  connections_.try_emplace(token, shared_, *peer, true);
  return find(token, origin);
}

void Transport::on_control(const ControlMessage& message, const Origin& origin) {
  const bool is_ping = message.kind == ControlMessage::Kind::kPing;
  Connection* const connection = message.kind == ControlMessage::Kind::kPong
                                     ? find(message.from, origin)
                                     : meet(message.from, message.introduction, origin);
  if (connection == nullptr) return ++shared_.counters.dropped_stray;
  probed_ = probed_ || message.is_probe();
  // An answer needs no active state.
  if (!is_ping || connection->failed() ||
      !connection->idle_state().host->knows(message.introduction)) {
    connection->active_state().on_control(message, origin);
  }
  if (!is_ping || connection->failed()) return;
  if (connection->idle_state().host->find(origin.path.remote.ip) == nullptr) {
    return ++shared_.counters.dropped_stray;
  }
  answer_ping(now_, shared_, *connection, message, origin);
}

unsigned Transport::run_timers() noexcept {
  const bool housekeeping_is_due = now_ >= next_chores_;
  const bool woken = std::exchange(woken_, false);
  if (woken || (housekeeping_is_due && !watched_)) shared_.port.prober->serve();
  if (housekeeping_is_due) {
    next_chores_ = now_ + kHousekeepingInterval;
    reopen_ports();
    if (woken || !watched_) shared_.follow_links();
    for (const fabric::OpenNic& nic : shared_.host.nics()) {
      if (nic.cache) nic.cache->forget_unmapped();
    }
  }
  unsigned count = 0;
  for (; count < kTimersPerPoll && !shared_.timers.empty() && now_ >= shared_.timers.top().first;
       ++count) {
    const auto [due, connection] = shared_.timers.top();
    shared_.timers.pop();
    connection->on_timer(shared_.host.now(), due);
  }
  if (!shared_.draining.empty()) close_lanes();
  return count == kTimersPerPoll ? 1 : 0;
}

unsigned Transport::drain_devices(unsigned most_polls) noexcept {
  unsigned events = 0;
  const bool engine_is_empty = watched_ && !woken_ && next_idle_poll_ == kNever;
  for (const auto& rail : std::span{shared_.rails}.subspan(engine_is_empty ? 1 : 0)) {
    for (unsigned polls = 0; polls < most_polls && poll_rail(*rail) != 0; ++polls) ++events;
  }
  return events;
}

void Transport::close_lanes() noexcept {
  next_idle_poll_ = now_;  // The engine is drained too.
  List<Lane> closing;
  closing.append(shared_.draining);
  for (Lane& lane : closing) {
    lane.writes_served += lane.queue_pair->writes_served();
    lane.queue_pair.reset();
  }
  drain_devices(kPollsToEmpty);
  while (Lane* const lane = closing.pop_front()) {
    lane->device.remove(lane->qpn);
    lane->active_state.on_drained(*lane);
  }
}

void Transport::reopen_ports() noexcept {
  for (const auto& rail : shared_.rails) {
    DatagramPort& port = rail->datagrams();
    if (!port.broken() || port.qpn() == Qpn{}) continue;
    port.close();
    drain_devices(kPollsToEmpty);
    try {
      static_cast<void>(port.open(rail->device()));
    } catch (const Error&) {
      port.forget_number();  // Its paths do without it from now on.
    }
  }
}

void Transport::add_wakeups(Wakeups& wakeups) noexcept {
  woken_ = true;
  for (const auto& rail : shared_.rails) {
    rail->device().add_wakeups(wakeups);
    const DatagramPort& port = rail->datagrams();
    if (port.broken() && port.qpn() != Qpn{}) wakeups.at(next_chores_);
  }
  shared_.port.prober->add_wakeups(wakeups);
  if (!shared_.timers.empty()) wakeups.at(shared_.timers.top().first);
}

}  // namespace roceway::endpoint
