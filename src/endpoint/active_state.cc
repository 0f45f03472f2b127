// What an active state does with what comes in and goes out. active_state_watch.cc has its ticks
// and failures.
#include "endpoint/active_state.h"

#include <algorithm>
#include <utility>

#include "device/engine/rc/room.h"

namespace roceway::endpoint {
namespace {

using device::CompletionStatus;

// A burst is so many operations or kibibytes, with no pause of a second between them. The first
// promotes the peer. An engine's is longer: only by then has UD cost it as much more than RC as it
// costs to make a queue pair with its socket.
constexpr std::size_t kBurst = 16;
constexpr std::size_t kFirstBurstOfEngine = 128;
constexpr Duration kMoreExpected = 200ms;
// A question for the peer's count is repeated after this, and then twice as late each time.
constexpr Duration kFirstQuestionRetry = 1ms;
constexpr std::uint8_t kMostQuestionDoublings = 7;

}  // namespace

ActiveState::ActiveState(Connection& connection, Shared& shared, IdleState& idle_state)
    : connection_{connection},
      shared_{shared},
      idle_state_{idle_state},
      until_burst_{shared.host.nics().empty() ? kFirstBurstOfEngine : kBurst} {
  const Instant now = shared.host.now();
  wake(now);
  advance(now);
}

ActiveState::~ActiveState() {
  // An acknowledgement that is put off would never come, and the peer would think its data lost.
  if (!failed() && acks_.deadline() != kNever) send(shared_.host.now(), *answer_path_, {});
  paths_.remember();
}

void ActiveState::start() {
  if (std::exchange(started_, true) || failed()) return;
  const Instant now = shared_.host.now();
  if (stream_path_ == nullptr && !inherit_path()) {
    if (paths_.joins_nics() || remote_host_.take_turn(idle_state_.token, false, now)) {
      paths_.survey(now);
      if (paths_.all().empty()) return fail(Fault::kNoRoute);
    } else {
      remote_host_.waiting.push_back(*this);
    }
  }
  wake(now);
  advance(now);
}

Duration ActiveState::more_expected() const noexcept {
  return paths_.joins_nics() ? Shared::kExpectedBesideNics : kMoreExpected;
}

bool ActiveState::inherit_path() {
  if (paths_.joins_nics() || !remote_host_.path || !paths_.inherit(*remote_host_.path))
    return false;
  idle_state_.needs_introduction = true;
  return true;
}

void ActiveState::share_path(Instant now) {
  const auto proven = paths_.to_share(stream_path_);
  if (!proven || stream_path_->proven <= remote_host_.last_loss()) return;
  remote_host_.path = proven;
  if (stalled_since_ == kNever) remote_host_.end_turn(idle_state_.token);
  List<ActiveState, AwaitingPath> waiting;
  waiting.append(remote_host_.waiting);
  while (ActiveState* const other = waiting.pop_front()) {
    if (other == this || other->stream_path_ != nullptr || other->failed()) continue;
    if (!other->inherit_path()) other->paths_.survey(now);
    other->advance(now);
  }
}

bool ActiveState::on_introduction(Instant now, Bytes introduction) {
  idle_state_.needs_introduction = false;
  if (idle_state_.host->knows(introduction)) return true;
  const auto peer = Address::from_introduction(idle_state_.token, introduction);
  if (peer) paths_.on_introduction(now, shared_.intern(*peer, true));
  return peer.has_value();
}

void ActiveState::on_submitted(std::size_t size) noexcept {
  const Instant now = shared_.host.now();
  wake(now);
  if (!started_) start();
  if (failed()) return shared_.ending.enlist(*this);
  lanes_.on_submitted(now, size);
  if (!lanes_.promoted()) {
    until_burst_ -= std::min(until_burst_, 1 + size / 1024);
    if (until_burst_ == 0 || shared_.settings.endpoints == EndpointUse::kRc) {
      until_burst_ = kBurst;
      lanes_.promote(now);
    }
  }
  advance(now);
}

void ActiveState::on_flush() noexcept {
  failed() ? shared_.ending.enlist(*this) : advance(shared_.host.now());
}

void ActiveState::request_ack() noexcept {
  if (failed()) return;
  send_queue_.request_ack();
  if (send_queue_.primary() == nullptr || send_queue_.needs_count()) advance(shared_.host.now());
}

void ActiveState::on_control(const ControlMessage& message, const Origin& origin) {
  using Kind = ControlMessage::Kind;
  const Instant now = shared_.host.now();
  if (failed()) {
    if (message.kind == Kind::kReset || message.kind == Kind::kPong) return;
    return shared_.send_control(
        now, origin.rail,
        {paths_.way_back(origin), origin.source, DatagramPort::kKey, message.version},
        {.kind = Kind::kReset, .to = idle_state_.token, .cause = cause_});
  }
  if (!on_introduction(now, message.introduction)) return ++shared_.counters.dropped_malformed;
  if (idle_state_.host->find(origin.path.remote.ip) == nullptr) {
    return ++shared_.counters.dropped_stray;
  }
  if (message.kind == Kind::kReset) {
    return message.cause == CompletionStatus::kOk
               ? fail(Fault::kReset)
               : fail(Fault::kDevice, device::describe(message.cause), message.cause);
  }
  if (message.kind == Kind::kPong) {
    const Path* const path = paths_.on_pong(now, message, origin);
    if (path != nullptr && paths_.usable(*path)) heard_ = answered_ = true;
  } else if (message.kind != Kind::kPing) {
    wake(now);
    lanes_.on_control(now, message, origin);
  }
  advance(now);
}

void ActiveState::on_datagram(const Datagram& datagram, MutableBytes bytes, const Origin& origin) {
  if (failed()) return on_control({.version = datagram.version}, origin);
  const Instant now = shared_.host.now();
  if (!on_introduction(now, datagram.introduction)) return ++shared_.counters.dropped_malformed;
  Path* const path = paths_.find_or_add(origin.path, origin.rail != kEngineRail);
  if (path == nullptr) return ++shared_.counters.dropped_stray;
  heard_ = true;
  wake(now);
  stream_.on_ack(now, datagram.ack);
  send_queue_.on_delivered(datagram.ack.messages);
  path->datagrams = origin.source;
  if (datagram.numbered) {
    const bool is_wider = path->good() && !path->mtu_confirmed && datagram.mtu > path->mtu;
    if (path->health == Path::Health::kUntried || is_wider) {
      paths_.adopt(*path, datagram.mtu);
      path->proven = now;
    }
    // A peer leaves a path that it has found silent, so ours need not wait for its turn to ping.
    if (answer_path_ == stream_path_ && path != stream_path_ && stream_path_ != nullptr &&
        !stream_.idle()) {
      paths_.suspect(now, *stream_path_);
    }
    answer_path_ = path;
    datagram_came_ = true;
    if (origin.marked) acks_.on_mark();
    room_.on_datagram(shared_.datagram_rooms[origin.rail],
                      origin.rail == kEngineRail ? engine::charge(datagram.mtu) : 1,
                      datagram.exhausted);
    shared_.expect_on(origin.rail, now + more_expected());
    if (!take_piece(datagram, bytes, now)) acks_.answer_by(now);
  } else if (datagram.urgent) {
    answer_path_ = path;
    acks_.answer_by(now);
  }
  on_ended();
}

// What is noted as arrived must be kept, as it is not sent again.
bool ActiveState::take_piece(const Datagram& datagram, MutableBytes bytes, Instant now) {
  const Fragment& fragment = datagram.fragment;
  const std::int32_t ahead = ahead_of(idle_state_.messages_received, fragment.message);
  const bool is_new = !fragment.data.empty() && ahead >= 0;
  const bool is_due = is_new && ahead == 0 && !shared_.backed_up();
  const bool is_whole = is_due && fragment.data.size() == fragment.total;
  if (is_new && !is_whole &&
      (ahead >= std::int32_t{kStreamDepth} || !reassembly_.add(fragment, is_due))) {
    return false;
  }
  if (!is_new && !fragment.data.empty()) ++shared_.counters.dropped_duplicate;
  acks_.on_datagram(now, datagram.number, datagram.urgent);
  if (is_whole) consume(bytes.subspan(Datagram::kHeaderSize, fragment.total));
  if (!reassembly_.empty()) consume_held();
  return true;
}

void ActiveState::on_received(Lane& lane, MutableBytes message, Scattered* pieces) noexcept {
  heard_ = true;
  if (lane.state == Lane::State::kAccepting) [[unlikely]] {
    lanes_.confirm(lane);
    advance(shared_.host.now());
  }
  const MessageHeader header = MessageHeader::read(message);
  if (message.size() < kMessageHeaderSize || failed() ||
      header.number != static_cast<std::uint16_t>(idle_state_.messages_received)) [[unlikely]] {
    return on_unexpected(lane, message);
  }
  const bool progress = send_queue_.on_delivered(header.delivered);
  consume(message, pieces);
  if (progress) on_progress();
}

// A sender changes its carrier only when all is delivered. So a gap is a message that the device
// has acknowledged and lost, and closing the lane has it sent again.
void ActiveState::on_unexpected(Lane& lane, MutableBytes message) noexcept {
  if (message.size() < kMessageHeaderSize || failed()) return ++shared_.counters.dropped_malformed;
  ++shared_.counters.dropped_out_of_order;
  on_error(lane, CompletionStatus::kFlushed);
}

void ActiveState::consume(MutableBytes message, Scattered* pieces) noexcept {
  ++idle_state_.messages_received;
  const std::uint8_t kind = MessageHeader::read(message).kind;
  if (kind == 0) [[likely]] {
    return shared_.deliver(message, pieces);
  }
  kind == MessageHeader::kAwaited ? on_awaited(message) : on_software_rma(message);
}

// If the count is lost, the sender's next tick asks for it.
void ActiveState::on_awaited(MutableBytes message) noexcept {
  if (stream_path_ != nullptr) send(shared_.host.now(), *stream_path_, {});
  shared_.deliver(message);
}

void ActiveState::on_software_rma(MutableBytes message) noexcept {
  const auto software_rma = SoftwareRma::decode(message);
  const CompletionStatus outcome =
      software_rma ? send_queue_.on_software_rma(*software_rma) : CompletionStatus::kInvalidRequest;
  if (outcome != CompletionStatus::kOk)
    return fail(Fault::kDevice, device::describe(outcome), outcome);
  const Instant now = shared_.host.now();
  wake(now);
  on_ended();
  advance(now);
}

void ActiveState::consume_held() noexcept {
  while (!failed()) {
    const PooledMessage held = reassembly_.take(idle_state_.messages_received);
    if (held.buffer == nullptr) return;
    consume(held.bytes());
    BufferPool::give_back(*held.buffer);
  }
}

void ActiveState::on_completion(Operation& operation, CompletionStatus outcome) noexcept {
  Lane& lane = *operation.lane;
  if (outcome != CompletionStatus::kOk) [[unlikely]] {
    return on_error(lane, outcome);
  }
  lane.moved = true;
  send_queue_.on_carried(operation);
  on_progress();
}

void ActiveState::on_acknowledged(Lane& lane, std::uint32_t messages) noexcept {
  lane.moved = true;
  send_queue_.on_acknowledged(lane, messages);
  on_progress();
}

void ActiveState::on_progress() noexcept {
  on_ended();
  if (send_queue_.has_waiting() || send_queue_.needs_count()) advance(shared_.host.now());
}

void ActiveState::on_ended() noexcept {
  if (shared_.delivering) [[likely]] {
    send_queue_.retire();
  } else if (send_queue_.has_ended()) {
    shared_.ending.enlist(*this);
  }
}

void ActiveState::retire() noexcept {
  if (failed() && !lanes_.any_live()) return send_queue_.abandon();
  send_queue_.retire();
  advance(shared_.host.now());
}

void ActiveState::on_error(Lane& lane, CompletionStatus outcome) noexcept {
  if (outcome == CompletionStatus::kRemoteAccess || outcome == CompletionStatus::kLocalProtection ||
      outcome == CompletionStatus::kLocalLength) {
    // No other path would do better.
    lane.path.error = outcome;
    return fail(Fault::kDevice, device::describe(outcome), outcome);
  }
  // Flushed requests follow a failure, but may be seen before the event that tells of it.
  if (lane.state >= Lane::State::kAborted) return;
  const Instant now = shared_.host.now();
  const CompletionStatus cause =
      outcome != CompletionStatus::kFlushed ? outcome : CompletionStatus::kOk;
  wake(now);
  lanes_.close(now, lane, cause);
  cause != CompletionStatus::kOk ? paths_.mark_failed(now, lane.path, cause)
                                 : paths_.reopen(now, lane.path);
  advance(now);
}

void ActiveState::on_drained(Lane& lane) noexcept {
  const Instant now = shared_.host.now();
  lanes_.on_drained(now, lane);
  if (failed()) shared_.ending.enlist(*this);
  advance(now);
}

void ActiveState::advance(Instant now) noexcept {
  while (!failed() && (paths_.take_changed() || lanes_.take_changed())) reconsider(now);
  if (!failed()) send_queue_.issue();
  if (send_queue_.take_refusal()) {
    fail(Fault::kDevice, device::describe(CompletionStatus::kRemoteAccess),
         CompletionStatus::kRemoteAccess);
  }
  if (!failed()) transmit(now);
  if (send_queue_.needs_count()) ask_for_count(now);
  // A flush may have ended as it started.
  if (send_queue_.has_ended()) shared_.ending.enlist(*this);
  set_timer(now);
}

void ActiveState::reconsider(Instant now) {
  lanes_.follow_paths(now);
  send_queue_.set_active_lanes(lanes_.choose(now, send_queue_.primary()));
  while (const auto closed = lanes_.take_closed()) {
    send_queue_.replay(*closed, closed->peer_report.value_or(Report{send_queue_.delivered()}));
    lanes_.follow_paths(now);
  }
  if (!lanes_.trouble().empty()) return fail(Fault::kDevice, lanes_.trouble());
  for (const auto& lane : lanes_.all()) {
    if (lane->ready()) lane->path.mark_used();
  }
  Path* const best = paths_.best_for_datagrams();
  const bool moved = paths_.take_moved();
  if (std::exchange(stream_path_, best) != best || moved) stream_.on_new_path();
  if (moved) lanes_.repeat_handshakes(now);
  if (best != nullptr && !std::exchange(idle_state_.ready, true)) {
    ++shared_.counters.connections;
    answered_ = heard_ = true;
  }
  share_path(now);
  if (paths_.nics_unreachable()) note_nics_unreachable();
}

void ActiveState::transmit(Instant now) {
  port_was_full_ = false;
  if (stream_path_ != nullptr && !stream_.idle()) transmit_stream(now, *stream_path_);
  if (acks_.deadline() <= now) send(now, *answer_path_, {});
}

void ActiveState::transmit_stream(Instant now, Path& path) {
  const DatagramPort& port = shared_.rails[path.rail]->datagrams();
  const bool writable = path.rail != kEngineRail || shared_.port.socket->writable();
  // Its path is still the one that it has inherited, since any pong would have ended that.
  const Bytes introduction = idle_state_.needs_introduction ? Bytes{shared_.introduction} : Bytes{};
  const std::size_t room = Datagram::room(path.mtu, introduction.size());
  bool any = false;
  for (;; any = true) {
    Datagram datagram{.introduction = introduction};
    const bool repairs = stream_.has_lost();
    port_was_full_ = !writable || !port.can_send();
    if (port_was_full_ || !stream_.poll_datagram(now, room, datagram)) break;
    add(now, path, datagram);
    // Some paths pass single packets and drop batches.
    if (repairs) flush(path);
  }
  if (!any) return;
  flush(path);
  path.mark_used();
  if (!path.mtu_confirmed) paths_.suspect(now, path);
  shared_.expect_on(path.rail, now + more_expected());
}

void ActiveState::add(Instant now, const Path& path, Datagram& datagram) noexcept {
  datagram.to = idle_state_.token;
  datagram.from = shared_.address.token;
  datagram.mtu = std::max<std::uint32_t>(path.mtu, wire::kMinMtu);
  datagram.version = path.version;
  datagram.ack = acks_.poll_ack(now, idle_state_.messages_received,
                                    shared_.backed_up() ? 0 : room_.credit());
  shared_.rails[path.rail]->datagrams().add(datagram);
  ++(datagram.fragment.data.empty() ? shared_.counters.acks_sent : shared_.counters.datagrams_sent);
}

void ActiveState::flush(const Path& path) noexcept {
  device::DatagramTarget target = Paths::target_of(path);
  target.afresh = false;
  // The peer sends its own to the number from which ours come.
  target.source = room_.qpn(shared_.datagram_rooms[path.rail]);
  path.status->bytes += shared_.rails[path.rail]->datagrams().flush(target, false);
}

// In a datagram, which costs nothing if the peer has ended. A queue pair would fail.
void ActiveState::ask_for_count(Instant now) noexcept {
  if (std::exchange(count_asked_at_, send_queue_.delivered()) != send_queue_.delivered()) {
    next_question_ = {};
    questions_ = 0;
  }
  if (now < next_question_) return;
  next_question_ = now + kFirstQuestionRetry * (1 << questions_);
  questions_ = std::min<std::uint8_t>(questions_ + 1, kMostQuestionDoublings);
  if (stream_path_ == nullptr || failed()) return;
  send(now, *stream_path_, {.urgent = true});
  shared_.expect_on(stream_path_->rail, now + kFirstQuestionRetry);
}

void ActiveState::set_timer(Instant now) noexcept {
  Instant due = lanes_.deadline(ticking());
  if (!failed()) {
    // A port that is broken is opened again only after a while.
    const bool soon = port_was_full_ && !shared_.rails[stream_path_->rail]->datagrams().broken();
    const Instant of_stream = stream_path_ == nullptr ? kNever
                              : port_was_full_        ? now + (soon ? 10us : 10ms)
                                                      : stream_.deadline();
    due = std::min({due, paths_.deadline(), acks_.deadline(), of_stream, next_tick_});
    if (ticking() && send_queue_.needs_count()) due = std::min(due, next_question_);
  }
  if (due >= timer_) return;
  timer_ = due;
  shared_.timers.emplace(due, &connection_);
}

}  // namespace roceway::endpoint
