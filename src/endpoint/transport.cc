#include "endpoint/transport.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace roceway::endpoint {
namespace {

// A message of several packets holds one while it arrives. When none is left, senders are told to
// try again, so this bounds memory and not the number of peers.
constexpr std::size_t kReceiveBuffers = 256;
constexpr std::size_t kControlBuffers = 32;
// A process with no connection, as in a job on one host, spares itself most of the system calls.
constexpr Duration kIdlePollInterval = 50us;

device::ReceiveRequest receive_into(Buffer& buffer) noexcept {
  return {&buffer, buffer.memory, buffer.registration->regions[kEngineRail].lkey};
}

template <typename Queue>
void stock(Queue& queue, BufferPool& pool, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    Buffer* const buffer = pool.take();
    if (buffer == nullptr || !queue.post_receive(receive_into(*buffer))) {
      throw Error{"cannot set up receive buffers: out of memory"};
    }
  }
}

template <typename Queue>
void repost(Queue& queue, Buffer& buffer) noexcept {
  if (!queue.post_receive(receive_into(buffer))) panic("a receive buffer cannot be posted again");
}

}  // namespace

Transport::Transport(const Environment& environment, Memory& memory, Listener& listener)
    : shared_{environment, memory}, listener_{listener}, last_tick_{environment.host.now()} {
  stock(*shared_.device, shared_.receives, kReceiveBuffers);
  stock(*shared_.control, shared_.medium, kControlBuffers);
}

Connection& Transport::connection_to(const Address& peer) {
  std::unique_ptr<Connection>& connection = connections_[peer.token];
  if (!connection) connection = std::make_unique<Connection>(shared_, peer);
  return *connection;
}

Connection& Transport::connection_of(Qpn qpn) noexcept {
  return static_cast<Connection&>(*shared_.by_queue_pair.find(qpn)->second);
}

Connection& Transport::connect(const Address& peer) {
  Connection& connection = connection_to(peer);
  connection.start();
  return connection;
}

unsigned Transport::progress() noexcept {
  unsigned events = 0;
  for (; !deferred_.empty(); ++events) {
    const device::Completion completion = deferred_.front();
    deferred_.pop_front();
    dispatch(completion);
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
  const Instant now = shared_.host.now();
  if (connections_.empty() && !woken_) {
    if (now < next_idle_poll_) return 0;
    next_idle_poll_ = now + kIdlePollInterval;
  }
  const std::size_t count = shared_.device->poll(now, completions_);
  for (const device::Completion& completion : std::span{completions_}.first(count)) {
    if (completion.qpn == shared_.address.control_qpn) [[unlikely]] {
      on_control_completion(completion);
    } else if (deliver) [[likely]] {
      dispatch(completion);
    } else {
      deferred_.push_back(completion);
    }
  }
  if (woken_ || now >= std::min(last_tick_ + Watch::kTick, shared_.next_handshake)) [[unlikely]] {
    run_timers(now);
  }
  return static_cast<unsigned>(count);
}

void Transport::dispatch(const device::Completion& completion) noexcept {
  switch (completion.kind) {
    case device::WorkKind::kReceive:
    case device::WorkKind::kReceiveOfWrite:
      return on_receive(completion);
    case device::WorkKind::kFailure:
      return connection_of(completion.qpn)
          .fail(Fault::kDevice, std::string{"a request from there was refused: "} +
                                    device::describe(completion.outcome));
    default: {
      auto& operation = *static_cast<Operation*>(completion.context);
      return operation.connection->on_completion(operation, completion.outcome);
    }
  }
}

void Transport::on_receive(const device::Completion& completion) noexcept {
  auto& buffer = *static_cast<Buffer*>(completion.context);
  if (completion.outcome == device::Outcome::kOk) [[likely]] {
    const bool has_data = completion.kind == device::WorkKind::kReceive;
    const MutableBytes message = buffer.memory.first(has_data ? completion.length : 0);
    Reader header{message};
    const auto id = static_cast<std::uint8_t>(header.big_endian<4>() >> 24);
    const std::uint32_t number = header.big_endian<4>();
    if (!header.ok()) [[unlikely]] {
      ++shared_.counters.dropped_malformed;
    } else if (connection_of(completion.qpn).admit(number)) {
      listener_.on_message(id, message.subspan(kMessageHeaderSize));
    }
  }
  repost(*shared_.device, buffer);
}

void Transport::on_control_completion(const device::Completion& completion) noexcept {
  auto& buffer = *static_cast<Buffer*>(completion.context);
  if (completion.kind != device::WorkKind::kReceive) return BufferPool::give_back(buffer);
  const auto message = ControlMessage::decode(buffer.memory.first(completion.length));
  repost(*shared_.control, buffer);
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
    if (message.kind == Kind::kPing || message.kind == Kind::kRequest) {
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
  shared_.device->add_wakeups(wakeups);
  shared_.port.sentry->add_wakeups(wakeups);
  if (!shared_.handshaking.empty()) wakeups.at(shared_.next_handshake);
  if (!shared_.watched.empty()) wakeups.at(last_tick_ + Watch::kTick);
}

}  // namespace roceway::endpoint
