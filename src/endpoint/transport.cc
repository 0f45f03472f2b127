#include "endpoint/transport.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace roceway::endpoint {
namespace {

// While the engine has only to listen for handshakes, as with NICs or in a job on one host, it is
// looked at only now and then: that spares most polls a system call and a reading of the clock.
constexpr unsigned kPollsPerIdleLook = 16;
constexpr Duration kIdleLookInterval = 100us;

}  // namespace

Transport::Transport(const Environment& environment, Memory& memory, Listener& listener)
    : shared_{environment, memory},
      listener_{listener},
      now_{environment.host.now()},
      last_tick_{now_} {}

device::Capabilities Transport::capabilities() const noexcept {
  device::Capabilities common = shared_.rails.front()->device().capabilities();
  for (const auto& rail : shared_.rails) {
    const device::Capabilities own = rail->device().capabilities();
    common.max_message = std::min(common.max_message, own.max_message);
    common.atomics = common.atomics && own.atomics;
    common.datagrams = common.datagrams && own.datagrams;
  }
  return common;
}

Connection& Transport::connection_to(const Address& peer) {
  std::unique_ptr<Connection>& connection = connections_[peer.token];
  if (!connection) connection = std::make_unique<Connection>(shared_, peer);
  return *connection;
}

Connection& Transport::connect(const Address& peer) {
  Connection& connection = connection_to(peer);
  connection.start();
  return connection;
}

unsigned Transport::progress() noexcept {
  unsigned events = 0;
  for (; !deferred_.empty(); ++events) {
    const auto [rail, completion] = deferred_.front();
    deferred_.pop_front();
    dispatch(*rail, completion);
  }
  events += poll(true);
  for (; !shared_.failed.empty(); ++events) {
    auto& connection = static_cast<Connection&>(*shared_.failed.pop_front());
    listener_.on_failure(connection);
    connection.abandon();
  }
  return events;
}

unsigned Transport::maintain() noexcept { return poll(false); }

unsigned Transport::poll(bool deliver) noexcept {
  RailDevice& engine = *shared_.rails[kEngineRail];
  const bool engine_busy = engine.in_use() || !shared_.handshaking.empty() || woken_;
  const bool look = engine_busy || ++polls_ % kPollsPerIdleLook == 0;
  if (look) now_ = shared_.host.now();
  unsigned events = 0;
  for (const auto& nic : std::span{shared_.rails}.subspan(1)) {
    if (nic->in_use() || look) events += poll_rail(*nic, deliver);
  }
  if (!look || (!engine_busy && now_ < next_idle_poll_)) return events;
  const unsigned of_engine = poll_rail(engine, deliver);
  next_idle_poll_ = of_engine != 0 ? now_ : now_ + kIdleLookInterval;
  if (woken_ || now_ >= std::min(last_tick_ + Watch::kTick, shared_.next_handshake)) [[unlikely]] {
    run_timers(now_);
  }
  return events + of_engine;
}

unsigned Transport::poll_rail(RailDevice& rail, bool deliver) noexcept {
  const std::size_t count = rail.device().poll(now_, completions_);
  for (const device::Completion& completion : std::span{completions_}.first(count)) {
    if (completion.qpn == shared_.address.control_qpn && &rail == shared_.rails[kEngineRail].get())
        [[unlikely]] {
      on_control_completion(completion);
    } else if (deliver) [[likely]] {
      dispatch(rail, completion);
    } else {
      deferred_.push_back({&rail, completion});
    }
  }
  return static_cast<unsigned>(count);
}

void Transport::dispatch(RailDevice& rail, const device::Completion& completion) noexcept {
  if (completion.kind < device::WorkKind::kReceive) {
    auto& operation = *static_cast<Operation*>(completion.context);
    operation.connection->on_completion(operation, completion.outcome);
  } else if (completion.kind != device::WorkKind::kFailure) {
    on_receive(rail, completion);
  } else if (Session* const session = rail.find(completion.qpn)) {
    session->fail(Fault::kDevice, device::describe(completion.outcome));
  }
}

void Transport::on_receive(RailDevice& rail, const device::Completion& completion) noexcept {
  auto& buffer = *static_cast<Buffer*>(completion.context);
  auto* const connection = static_cast<Connection*>(rail.find(completion.qpn));
  if (connection == nullptr) [[unlikely]] {
    return rail.repost(buffer);
  }
  if (completion.outcome == device::Outcome::kOk) [[likely]] {
    const bool has_data = completion.kind == device::WorkKind::kReceive;
    const MutableBytes message = buffer.memory.first(has_data ? completion.length : 0);
    Reader header{message};
    const auto id = static_cast<std::uint8_t>(header.big_endian<4>() >> 24);
    const std::uint32_t number = header.big_endian<4>();
    if (!header.ok()) [[unlikely]] {
      ++shared_.counters.dropped_malformed;
    } else if (connection->admit(number)) {
      listener_.on_message(id, message.subspan(kMessageHeaderSize));
    }
  } else if (completion.outcome != device::Outcome::kFlushed) {
    connection->fail(Fault::kDevice, device::describe(completion.outcome));
  }
  rail.repost(buffer);
}

void Transport::on_control_completion(const device::Completion& completion) noexcept {
  auto& buffer = *static_cast<Buffer*>(completion.context);
  if (completion.kind != device::WorkKind::kReceive) return BufferPool::give_back(buffer);
  const auto message = ControlMessage::decode(buffer.memory.first(completion.length));
  if (!shared_.control->post_receive(buffer.as_receive(kEngineRail))) {
    panic("a receive buffer was refused");
  }
  if (!message) {
    ++shared_.counters.dropped_malformed;
  } else if (message->to != shared_.address.token) {
    ++shared_.counters.dropped_stray;
  } else {
    on_control(*message, completion);
  }
}

void Transport::on_control(const ControlMessage& message, const device::Completion& from) noexcept {
  using Kind = ControlMessage::Kind;
  const auto found = connections_.find(message.from);
  Connection* const known = found != connections_.end() ? found->second.get() : nullptr;
  if (known != nullptr && known->failed()) {
    if (message.kind == Kind::kPing || message.kind == Kind::kRequest ||
        message.kind == Kind::kAccept) {
      shared_.send_control(from.path, from.source, {.kind = Kind::kReset, .to = message.from});
    }
  } else if (message.kind == Kind::kPing) {
    shared_.send_control(from.path, from.source,
                         {.kind = Kind::kPong, .to = message.from, .mtu = message.mtu});
  } else if (known != nullptr) {
    known->on_control(message, from.path);
  } else if (message.kind != Kind::kRequest) {
    ++shared_.counters.dropped_stray;
  } else {
    try {
      connection_to(Address::decode(message.address, message.host)).on_control(message, from.path);
    } catch (const Error&) {
      ++shared_.counters.dropped_malformed;
    }
  }
}

void Transport::run_timers(Instant now) noexcept {
  if (now >= shared_.next_handshake) {
    shared_.next_handshake = kNever;
    for (Session& session : shared_.handshaking) session.on_handshake_timer(now);
  }
  const bool tick = now >= last_tick_ + Watch::kTick;
  if (std::exchange(woken_, false) || tick) shared_.port.sentry->serve();
  if (!tick) return;
  // A longer gap means that nothing was watched, or that this process did not run.
  const Duration elapsed = std::min(now - std::exchange(last_tick_, now), 3 * Watch::kTick / 2);
  for (Session& session : shared_.watched) session.on_tick(elapsed);
}

void Transport::add_wakeups(Wakeups& wakeups) noexcept {
  woken_ = true;
  for (const auto& rail : shared_.rails) rail->device().add_wakeups(wakeups);
  shared_.port.sentry->add_wakeups(wakeups);
  if (!shared_.handshaking.empty()) wakeups.at(shared_.next_handshake);
  if (!shared_.watched.empty()) wakeups.at(last_tick_ + Watch::kTick);
}

}  // namespace roceway::endpoint
