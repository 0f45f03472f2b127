#include "endpoint/active_state.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "endpoint/liveness/explain.h"
#include "wire/packet.h"

namespace roceway::endpoint {
namespace {

using device::CompletionStatus;

constexpr Duration kTick = SilenceClassifier::kTick;

}  // namespace

ActiveState::ActiveState(Connection& connection, const TransportParts& parts, IdleState& idle_state)
    : connection_{connection},
      env_{parts.environment},
      devices_{parts.devices},
      control_{parts.control},
      upcalls_{parts.upcalls},
      timer_queue_{parts.timers},
      path_reporter_{parts.path_reporter},
      idle_state_{idle_state},
      remote_host_{parts.hosts.remote_host(*idle_state.peer.host)},
      paths_{env_, control_, path_reporter_, idle_state.peer},
      validator_{env_.settings,        devices_, parts.hosts, path_reporter_, parts.scan_budget,
                 idle_state.readiness, paths_},
      sharing_{*this,  remote_host_, idle_state.peer.token, idle_state.readiness,
               paths_, validator_},
      lanes_{*this,      env_,   devices_,  control_.token(), parts.rc_resources,
             idle_state, paths_, validator_},
      ud_receiver_{env_.counters, devices_, upcalls_, parts.reassembly_pool, idle_state.messages},
      ud_sender_{env_.counters, devices_, control_, idle_state, paths_, validator_, ud_receiver_},
      send_queue_{env_,
                  parts.memory,
                  parts.send_buffers,
                  parts.operations,
                  parts.request_chain,
                  devices_.socket(),
                  idle_state.messages,
                  ud_sender_.stream()},
      stall_detector_{env_,
                      devices_.prober(),
                      parts.probe_queue,
                      remote_host_,
                      idle_state,
                      paths_,
                      validator_,
                      lanes_,
                      ud_sender_,
                      send_queue_} {
  const Instant now = env_.host.now();
  keep_ticking(now);
  advance(now);
}

ActiveState::~ActiveState() {
  // A delayed acknowledgement would never be sent, and the peer would think its data lost.
  if (!failed() && ud_receiver_.ack_deadline() != kNever) {
    ud_sender_.send_ack(env_.host.now(), *ud_receiver_.answer_path());
  }
  paths_.remember();
}

void ActiveState::start() {
  if (state_ != State::kPassive) return;
  state_ = State::kStarted;
  const Instant now = env_.host.now();
  if (!has_path() && !sharing_.acquire(now)) {
    fail(Fault::kNoRoute);
    return;
  }
  keep_ticking(now);
  advance(now);
}

void ActiveState::on_submitted(std::size_t size) noexcept {
  const Instant now = env_.host.now();
  keep_ticking(now);
  if (state_ == State::kPassive) start();
  if (failed()) {
    upcalls_.defer_completions(*this);
    return;
  }
  lanes_.on_submitted(now, size);
  advance(now);
}

void ActiveState::on_flush() noexcept {
  if (failed()) {
    upcalls_.defer_completions(*this);
  } else {
    advance(env_.host.now());
  }
}

void ActiveState::request_ack() noexcept {
  if (failed()) return;
  send_queue_.request_ack();
  if (send_queue_.primary() == nullptr || send_queue_.needs_count()) advance(env_.host.now());
}

void ActiveState::check() noexcept {
  if (failed() || !idle_state_.readiness.ready() || !keepalive_.check()) return;
  const Instant now = env_.host.now();
  keep_ticking(now);
  if (const Path* const path = ud_sender_.path()) paths_.ping(now, *path, wire::kMinMtu);
  set_timer(now);
}

void ActiveState::on_goodbye() noexcept {
  if (failed()) return;
  const Instant now = env_.host.now();
  lanes_.on_goodbye(now);
  keep_ticking(now);
  advance(now);
}

// A queue pair cannot take back one request. So the queue pair is closed, and the requests of other
// owners start again.
std::vector<Callback> ActiveState::cancel(const void* owner) noexcept {
  SendQueue::Cancellation cancellation = send_queue_.cancel(owner, !failed());
  if (cancellation.lacks_memory) {
    fail(Fault::kDevice, "no memory could be had for the data of an endpoint that was closed");
  }
  const Instant now = env_.host.now();
  for (Lane* const lane : cancellation.lanes) {
    if (lane->state() < Lane::State::kAborted) lanes_.close(now, *lane);
  }
  if (!cancellation.lanes.empty()) {
    keep_ticking(now);
    advance(now);
  }
  return std::move(cancellation.callbacks);
}

void ActiveState::on_evicted(Instant now) noexcept {
  ++env_.counters.rc_evictions;
  keep_ticking(now);
  advance(now);
}

// Only a ping or a pong makes a further source port known. Answers always go to the peer's own
// port.
bool ActiveState::admits(const Origin& origin) {
  const SocketAddress& source = origin.path.remote;
  if (!origin.is_ping_or_pong) return remote_host_.sends_from(source.port);
  if (idle_state_.peer.host->find(source.ip) != nullptr) remote_host_.add_source_port(source.port);
  return true;
}

bool ActiveState::on_introduction(Instant now, Bytes introduction) {
  idle_state_.readiness.on_peer_heard();
  if (idle_state_.peer.host->knows(introduction)) return true;
  const auto peer = Address::from_introduction(idle_state_.peer.token, introduction);
  if (peer) validator_.on_introduction(now, *peer);
  return peer.has_value();
}

void ActiveState::on_control(const ControlMessage& message, const Origin& origin) {
  using Kind = ControlMessage::Kind;
  const Instant now = env_.host.now();
  if (failed()) {
    if (message.kind == Kind::kReset || message.kind == Kind::kPong) return;
    control_.send(now, origin.device_index,
                  {paths_.way_back(origin), origin.source, DatagramPort::kKey, message.version},
                  {.kind = Kind::kReset, .to = idle_state_.peer.token, .cause = cause_});
  } else if (!on_introduction(now, message.introduction)) {
    ++env_.counters.dropped_malformed;
  } else if (idle_state_.peer.host->find(origin.path.remote.ip) == nullptr) {
    ++env_.counters.dropped_stray;
  } else if (message.kind == Kind::kReset && message.cause == CompletionStatus::kOk) {
    fail(Fault::kReset);
  } else if (message.kind == Kind::kReset) {
    fail_with(message.cause);
  } else {
    if (message.kind == Kind::kPong) {
      const Path* const path = validator_.on_pong(now, message, origin);
      if (path != nullptr && paths_.usable(*path)) {
        keepalive_.on_heard();
        stall_detector_.on_answer();
      }
    } else if (message.kind != Kind::kPing) {
      keep_ticking(now);
      lanes_.handshake().on_control(now, message, origin);
    }
    advance(now);
  }
}

std::uint8_t ActiveState::on_ping(Instant now, const ControlMessage& ping, const Origin& origin) {
  const bool moves = ping.reply == ControlMessage::Reply::kMove;
  if (Path* const path = moves ? paths_.find_or_add(origin.path, origin.on_nic()) : nullptr) {
    paths_.move(*path, ping.flows.back);
  }
  // The peer may have missed all word that a queue pair is closed, and be stalled on it.
  if (moves || lanes_.set().any_closing()) {
    keep_ticking(now);
    advance(now);
  }
  return paths_.way_back(origin).flow;
}

void ActiveState::on_datagram(const Datagram& datagram, MutableBytes bytes, const Origin& origin) {
  if (failed()) {
    on_control({.version = datagram.version}, origin);  // Answers with a reset.
    return;
  }
  const Instant now = env_.host.now();
  if (!on_introduction(now, datagram.introduction)) {
    ++env_.counters.dropped_malformed;
    return;
  }
  Path* const path = paths_.find_or_add(origin.path, origin.on_nic());
  if (path == nullptr) {
    ++env_.counters.dropped_stray;
    return;
  }
  keepalive_.on_heard();
  keep_ticking(now);
  ud_sender_.stream().on_ack(now, datagram.ack);
  send_queue_.on_delivered(datagram.ack.messages);
  path->datagrams = origin.source;
  if (datagram.numbered) {
    on_numbered(now, datagram, bytes, origin, *path);
  } else if (datagram.urgent) {
    ud_receiver_.on_ack_request(now, *path);
  }
  retire_or_defer();
}

void ActiveState::on_numbered(Instant now, const Datagram& datagram, MutableBytes bytes,
                              const Origin& origin, Path& path) {
  const bool is_wider = path.good() && !path.mtu_confirmed && datagram.mtu > path.mtu;
  if (path.state == Path::State::kUntried || is_wider) {
    paths_.adopt(path, datagram.mtu);
    path.proven = now;
  }
  // A peer leaves a path that it has found silent, so this end need not wait for its turn to ping.
  Path* const own = ud_sender_.path();
  if (own != nullptr && ud_receiver_.answer_path() == own && &path != own &&
      !ud_sender_.stream().idle()) {
    validator_.revalidate(now, *own);
  }
  devices_.expect_more_data(origin.device_index, now, paths_.joins_nics());
  const UdReceiver::Result result = ud_receiver_.on_datagram(now, datagram, origin, path);
  if (result == UdReceiver::Result::kRefused) return;
  if (result == UdReceiver::Result::kWhole) {
    consume(bytes.subspan(Datagram::kHeaderSize, datagram.fragment.total));
  }
  while (ud_receiver_.holds_fragments() && !failed()) {
    const PooledMessage message = ud_receiver_.take_next();
    if (message.buffer == nullptr) return;
    consume(message.bytes());
    BufferPool::give_back(*message.buffer);
  }
}

void ActiveState::on_received(Lane& lane, MutableBytes message, Scattered* pieces) noexcept {
  keepalive_.on_heard();
  if (lane.state() == Lane::State::kAccepting) [[unlikely]] {
    lanes_.handshake().confirm(lane);
    advance(env_.host.now());
  }
  const MessageHeader header = MessageHeader::read(message);
  if (message.size() < kMessageHeaderSize || failed() ||
      header.number != static_cast<std::uint16_t>(idle_state_.messages.received)) [[unlikely]] {
    on_unexpected(lane, message);
    return;
  }
  const bool progress = send_queue_.on_delivered(header.delivered);
  consume(message, pieces);
  if (progress) on_progress();
}

// A sender changes its primary lane only when all is delivered. So a gap is a message that the
// device has acknowledged and lost, and closing the lane has it sent again.
void ActiveState::on_unexpected(Lane& lane, MutableBytes message) noexcept {
  if (message.size() < kMessageHeaderSize || failed()) {
    ++env_.counters.dropped_malformed;
    return;
  }
  ++env_.counters.dropped_out_of_order;
  on_error(lane, CompletionStatus::kFlushed);
}

void ActiveState::consume(MutableBytes message, Scattered* pieces) noexcept {
  ++idle_state_.messages.received;
  const std::uint8_t kind = MessageHeader::read(message).kind;
  if (kind == MessageHeader::kForListener) [[likely]] {
    upcalls_.deliver(message, pieces);
  } else if (kind == MessageHeader::kAwaited) {
    on_awaited(message);
  } else {
    on_software_rma(message);
  }
}

// The sender waits for our count. If this acknowledgement is lost, the sender's next tick asks for
// the count.
void ActiveState::on_awaited(MutableBytes message) noexcept {
  if (const Path* const path = ud_sender_.path()) ud_sender_.send_ack(env_.host.now(), *path);
  upcalls_.deliver(message);
}

void ActiveState::on_software_rma(MutableBytes message) noexcept {
  const auto rma = SoftwareRma::decode(message);
  const CompletionStatus status =
      rma ? send_queue_.on_software_rma(*rma) : CompletionStatus::kInvalidRequest;
  if (status != CompletionStatus::kOk) {
    fail_with(status);
    return;
  }
  const Instant now = env_.host.now();
  keep_ticking(now);
  retire_or_defer();
  advance(now);
}

void ActiveState::on_completion(Operation& operation, CompletionStatus status) noexcept {
  Lane& lane = *operation.lane;
  if (status != CompletionStatus::kOk) [[unlikely]] {
    on_error(lane, status);
    return;
  }
  lane.stall.on_completion();
  send_queue_.on_carried(operation);
  on_progress();
}

void ActiveState::on_acknowledged(Lane& lane, std::uint32_t messages) noexcept {
  lane.stall.on_completion();
  send_queue_.on_acknowledged(lane, messages);
  on_progress();
}

void ActiveState::on_progress() noexcept {
  retire_or_defer();
  if (send_queue_.has_waiting() || send_queue_.needs_count()) advance(env_.host.now());
}

void ActiveState::retire_or_defer() noexcept {
  if (upcalls_.allowed()) [[likely]] {
    send_queue_.retire();
  } else if (send_queue_.has_ended()) {
    upcalls_.defer_completions(*this);
  }
}

void ActiveState::retire() noexcept {
  if (failed() && !lanes_.set().any_live()) {
    send_queue_.abandon();
    return;
  }
  send_queue_.retire();
  advance(env_.host.now());
}

void ActiveState::on_verification_ended(Lane& lane, CompletionStatus status) noexcept {
  if (status != CompletionStatus::kOk) {
    on_error(lane, status);
    return;
  }
  const Instant now = env_.host.now();
  lanes_.handshake().on_verification_passed(now, lane);
  advance(now);
}

void ActiveState::on_error(Lane& lane, CompletionStatus status) noexcept {
  if (status == CompletionStatus::kRemoteAccess || status == CompletionStatus::kLocalProtection ||
      status == CompletionStatus::kLocalLength) {
    // No other path would do better.
    lane.path.error = status;
    fail_with(status);
    return;
  }
  if (lane.state() >= Lane::State::kAborted) return;
  const Instant now = env_.host.now();
  keep_ticking(now);
  // Flushed requests follow a failure, but may be seen before the event that tells its cause.
  lanes_.close(now, lane, status != CompletionStatus::kFlushed ? status : CompletionStatus::kOk);
  advance(now);
}

void ActiveState::on_drained(Lane& lane) noexcept {
  const Instant now = env_.host.now();
  lanes_.handshake().on_drained(now, lane);
  if (failed()) upcalls_.defer_completions(*this);
  advance(now);
}

void ActiveState::advance(Instant now) noexcept {
  while (!failed() && (paths_.take_changed() || lanes_.take_changed())) reconsider(now);
  if (!failed()) send_queue_.issue();
  if (send_queue_.take_access_error()) fail_with(CompletionStatus::kRemoteAccess);
  if (!failed()) {
    ud_sender_.transmit(now);
    if (send_queue_.needs_count()) ud_sender_.query_count(now, send_queue_.delivered());
  }
  // A flush may have ended as it started.
  if (send_queue_.has_ended()) upcalls_.defer_completions(*this);
  set_timer(now);
}

void ActiveState::reconsider(Instant now) {
  lanes_.follow_paths(now);
  send_queue_.set_active_lanes(lanes_.choose(now, send_queue_.primary()));
  while (const auto closed = lanes_.handshake().take_closed()) {
    send_queue_.replay(*closed,
                       closed->handshake.peer_report().value_or(Report{send_queue_.delivered()}));
    lanes_.follow_paths(now);
  }
  if (!lanes_.error().empty()) {
    fail(Fault::kDevice, lanes_.error());
    return;
  }
  for (const auto& lane : lanes_.set().all()) {
    if (lane->ready()) lane->path.mark_used();
  }
  Path* const best = paths_.best_for_datagrams();
  const bool moved = paths_.take_moved();
  ud_sender_.set_path(best, moved);
  if (moved) lanes_.handshake().retry_now(now);
  if (best != nullptr && idle_state_.readiness.on_path_found()) {
    ++env_.counters.connections;
    keepalive_.on_heard();
    stall_detector_.on_answer();
  }
  sharing_.share(now, ud_sender_.path(), stall_detector_.is_stalled());
  if (paths_.nics_unreachable()) on_nics_unreachable();
}

void ActiveState::on_nics_unreachable() {
  if (env_.settings.nic == NicUse::kRequired) {
    fail(Fault::kDevice,
         "both have NICs, but no path between those works, and the setting nic is required; put "
         "their addresses in one subnet or route between them, and let UDP port 4791 pass");
  } else if (has_path() && path_reporter_.take_nic_warning()) {
    env_.log.warn_job("nic-path", explain_engines(env_.host, idle_state_, paths_));
  }
}

void ActiveState::set_timer(Instant now) noexcept {
  Instant due = lanes_.handshake().deadline(ticking());
  if (!failed()) {
    due = std::min(
        {due, validator_.deadline(), ud_sender_.deadline(now), timers_.deadline(Timer::kTick)});
    if (ticking() && send_queue_.needs_count()) due = std::min(due, ud_sender_.next_query());
  }
  if (due >= timers_.deadline(Timer::kWakeup)) return;
  timers_.set(Timer::kWakeup, due);
  timer_queue_.add(due, connection_);
}

void ActiveState::keep_ticking(Instant now) noexcept {
  if (failed()) return;
  idle_ticks_ = 0;
  if (ticking()) return;
  timers_.set(Timer::kTick, now + kTick);
  stall_detector_.on_ticks_started();
}

bool ActiveState::on_timer(Instant now, Instant due) {
  if (due != timers_.deadline(Timer::kWakeup)) return true;
  timers_.stop(Timer::kWakeup);
  stall_detector_.before_sending(now);
  if (timers_.is_due(Timer::kTick, now)) on_tick(now);
  if (!failed()) validator_.on_timer(now, needs_peer() && !stall_detector_.is_queued());
  lanes_.handshake().on_timer(now, ticking());
  advance(now);
  return timers_.is_running(Timer::kWakeup) || failed() || lanes_.need_active_state() ||
         !paths_.at_rest() || ud_receiver_.holds_fragments() ||
         List<ActiveState, PendingCompletions>::holds(*this);
}

void ActiveState::on_tick(Instant now) {
  // A gap much longer than a tick means that this process did not run, and is not held against the
  // peer.
  const Duration elapsed = std::min(now - timers_.deadline(Timer::kTick) + kTick, 3 * kTick / 2);
  timers_.set(Timer::kTick, now + kTick);
  keepalive_.on_tick();
  ud_receiver_.on_tick();
  // The query lets an idle log give its buffers back. While the count moves, the peer's messages
  // bring the count, and no query is needed.
  if (send_queue_.unconfirmed() != 0 && !stall_detector_.count_has_moved()) {
    ud_sender_.query_count(now, send_queue_.delivered());
  }
  const StallDetector::Outcome status = stall_detector_.on_tick(now, elapsed, needs_peer());
  if (status.fault != Fault::kNone) {
    fail(status.fault);
  } else if (needs_peer() || status.progressed) {
    idle_ticks_ = 0;
    if (!stall_detector_.is_queued()) validator_.on_tick(now, control_.link_changes());
    lanes_.on_tick(now);
    if (lanes_.need_review()) reconsider(now);
  } else if (++idle_ticks_ == kIdleTicks) {
    timers_.stop(Timer::kTick);
  }
}

void ActiveState::fail_with(CompletionStatus cause) noexcept {
  fail(Fault::kDevice, device::describe(cause), cause);
}

void ActiveState::fail(Fault fault, std::string_view detail, CompletionStatus cause) noexcept {
  assert(fault != Fault::kNone);
  if (failed()) return;
  const Instant now = env_.host.now();
  failure_ = explain_failure(env_, devices_.prober(), idle_state_, paths_, fault, detail);
  state_ = State::kFailed;
  fault_ = fault;
  cause_ = cause;
  ud_receiver_.release_credit();
  if (fault == Fault::kDevice && has_path()) {
    paths_.send(now, *ud_sender_.path(), {.kind = ControlMessage::Kind::kReset, .cause = cause});
  }
  send_queue_.set_active_lanes({.blocked = true});
  lanes_.handshake().abort_all(now);
  stall_detector_.stop();
  timers_.stop(Timer::kTick);
  idle_ticks_ = kIdleTicks;
  upcalls_.defer_failure(*this);
  upcalls_.defer_completions(*this);
  set_timer(now);
}

}  // namespace roceway::endpoint
