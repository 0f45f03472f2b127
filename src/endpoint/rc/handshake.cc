#include "endpoint/rc/handshake.h"

#include <algorithm>
#include <cassert>

namespace roceway::endpoint {
namespace {

using Kind = ControlMessage::Kind;
using Reason = ControlMessage::Reason;
using State = Lane::State;
using Timer = LaneHandshake::Timer;
using device::CompletionStatus;

// Closing is part of a failover. Opening waits as long as a tail-loss probe would, since the peer
// may be slow.
constexpr Duration kFirstCloseRetry = 4ms;
constexpr Duration kFirstOpenRetry = 2 * congestion::kAckDelay;
// A NIC answers the verifying read by itself, and an engine only when its rank runs.
constexpr Duration kNicVerificationTimeout = 25ms;
constexpr Duration kEngineVerificationTimeout = 200ms;
constexpr std::size_t kMostClosedLanes = 4 * kMostStripes;

// The read's request and response take the two flows that the data will, and need no key.
void start_verification(Instant now, Lane& lane) noexcept {
  lane.set_state(State::kVerifying);
  lane.handshake.start_timer(
      Timer::kVerification,
      now + (lane.on_nic() ? kNicVerificationTimeout : kEngineVerificationTimeout));
  const device::SendRequest read{.kind = device::WorkKind::kRead};
  static_cast<void>(lane.queue_pair()->post_send({&read, 1}));  // A refused read times out.
}

}  // namespace

bool Handshake::open(Instant now, Path& path, std::uint32_t mtu, std::uint8_t slot) {
  const auto id = static_cast<std::uint32_t>(env_.host.random().next());
  Lane* const lane = factory_.create(now, path, id, mtu, slot);
  if (lane == nullptr) return false;
  if (idle_state_.peer.token == own_token_) {
    // A queue pair may be connected to itself, with no messages.
    if (connect(*lane, {.device_index = lane->device_index, .queue_pair = factory_.info_of(*lane)}))
      make_ready(*lane);
    return true;
  }
  if (slot != 0 || (silent_flows_.any_dead() && lane->on_nic())) {
    lane->handshake.require_verification();
  }
  // The handshake takes the engines' flows, which the same dead route may have silenced.
  if (silent_flows_.any_dead()) validator_.revalidate(now, paths_.twin_of(path));
  enter(now, *lane, State::kRequesting);
  return true;
}

bool Handshake::connect(Lane& lane, const ControlMessage& from_peer) {
  if (factory_.connect(lane, from_peer)) return true;
  const Instant now = env_.host.now();
  lanes_.close(now, lane, Reason::kOutdated, CompletionStatus::kRetryExceeded);
  validator_.mark_failed(now, lane.path, CompletionStatus::kRetryExceeded);
  return false;
}

void Handshake::retry_now(Instant now) noexcept {
  for (const auto& lane : lanes_.all()) {
    if (lane->state() < State::kVerifying) lane->handshake.start_timer(Timer::kRetry, now);
  }
}

void Handshake::enter(Instant now, Lane& lane, State state) noexcept {
  lane.set_state(state);
  lane.handshake.on_new_step();
  lanes_.mark_changed();
  repeat(now, lane);
}

void Handshake::repeat(Instant now, Lane& lane) noexcept {
  assert(lane.state() < State::kVerifying || lane.state() == State::kClosing);
  const Duration first = lane.state() == State::kClosing ? kFirstCloseRetry : kFirstOpenRetry;
  if (lane.is_about_to_open()) lanes_.mark_changed();
  lane.handshake.on_attempt(now, first);
  if (lane.state() == State::kClosing) {
    send_report(now, Kind::kClose, lane);
    return;
  }
  // The path may have failed since it was validated.
  if (lane.handshake.is_overdue()) {
    validator_.revalidate(now, lane.path);
    validator_.revalidate(now, paths_.twin_of(lane.path));
  }
  const bool requesting = lane.state() == State::kRequesting;
  paths_.send(now, paths_.twin_of(lane.path),
              {.kind = requesting ? Kind::kRequest : Kind::kAccept,
               .mtu = requesting ? lane.mtu : 0,
               .device_index = lane.device_index,
               .version = lane.path.version,
               .lane = lane.id,
               .queue_pair = factory_.info_of(lane),
               .slot = lane.slot,
               .needs_verification = lane.handshake.needs_verification(),
               .may_evict = promotion_.may_evict(),
               .for_transfers = promotion_.needs_rdma()});
}

void Handshake::send_confirm(Instant now, const Lane& lane) noexcept {
  paths_.send(now, paths_.twin_of(lane.path), {.kind = Kind::kConfirm, .lane = lane.id});
}

void Handshake::send_report(Instant now, Kind kind, const Lane& lane) noexcept {
  send_on_all_paths(now, {.kind = kind,
                          .lane = lane.id,
                          .report = {idle_state_.messages.received, lane.writes_served()},
                          .cause = lane.handshake.cause(),
                          .reason = lane.handshake.reason()});
}

// Reports take every path, since which of the paths work is just what is in question.
void Handshake::send_on_all_paths(Instant now, const ControlMessage& message) noexcept {
  for (const auto& path : paths_.all()) {
    if (!path->on_nic() || (path->good() && path->carries_datagrams())) {
      paths_.send(now, *path, message);
    }
  }
}

void Handshake::on_control(Instant now, const ControlMessage& message, const Origin& origin) {
  if (message.kind == Kind::kRequest) {
    on_request(now, message, origin);
    return;
  }
  Lane* const lane = lanes_.with_id(message.lane);
  if (lane == nullptr) {
    if (message.kind != Kind::kAccept && message.kind != Kind::kClose) return;
    const auto closed = std::ranges::find(closed_, message.lane, &ClosedLane::id);
    const std::uint32_t writes = closed != closed_.end() ? closed->writes_served : 0;
    send_on_all_paths(now, {.kind = Kind::kClosed,
                            .lane = message.lane,
                            .report = {idle_state_.messages.received, writes}});
  } else if (message.kind == Kind::kAccept) {
    on_accept(now, *lane, message);
  } else if (message.kind == Kind::kConfirm) {
    confirm(*lane);
  } else if (message.kind != Kind::kRefuse) {
    on_close(now, *lane, message);
  } else if (lane->state() == State::kRequesting) {
    on_refusal(now, *lane);
  }
}

void Handshake::on_request(Instant now, const ControlMessage& request, const Origin& origin) {
  Path* const path = paths_.find_or_add(origin.path, request.device_index != kEngineIndex);
  if (path == nullptr || request.mtu > path->largest_mtu()) {
    ++env_.counters.dropped_malformed;
    return;
  }
  if (std::ranges::find(closed_, request.lane, &ClosedLane::id) != closed_.end()) return;
  if (Lane* const own = lanes_.on_path(*path, request.slot)) {
    const bool yields = own->state() == State::kRequesting && idle_state_.peer.token < own_token_;
    if (!yields) {
      // The peer may be waiting for a message of ours whose retry is far off.
      if (own->state() < State::kVerifying || own->state() == State::kClosing) repeat(now, *own);
      return;
    }
    lanes_.discard(*own);
  }
  if (!path->good()) paths_.adopt(*path, request.mtu);
  // A lane that is too wide for this end's path is accepted and then closed, which makes the peer
  // validate its own MTU.
  validator_.on_peer_mtu(now, *path, request.mtu);
  const bool permitted = request.slot == 0
                             ? promotion_.promote(now, request.may_evict, request.for_transfers)
                             : promotion_.promoted() && spreading_.acquire_permit(now);
  Lane* const lane =
      permitted ? factory_.create(now, *path, request.lane, request.mtu, request.slot) : nullptr;
  if (lane == nullptr) {
    paths_.send(now, paths_.twin_of(*path), {.kind = Kind::kRefuse, .lane = request.lane});
  } else if (connect(*lane, request)) {
    if (request.needs_verification) lane->handshake.require_verification();
    enter(now, *lane, State::kAccepting);
  }
}

void Handshake::on_accept(Instant now, Lane& lane, const ControlMessage& accept) {
  if (lane.state() == State::kRequesting && connect(lane, accept)) {
    if (lane.handshake.needs_verification()) {
      start_verification(now, lane);
    } else {
      make_ready(lane);
    }
  }
  // A lane that was ready before confirms again, since its first confirmation may have been lost.
  if (lane.ready()) send_confirm(now, lane);
}

void Handshake::on_refusal(Instant now, const Lane& lane) noexcept {
  const bool is_further_flow = lane.slot != 0;
  lanes_.discard(lane);
  if (is_further_flow) {
    spreading_.stop(now);
  } else {
    promotion_.on_refusal(now);
  }
}

void Handshake::on_verification_passed(Instant now, Lane& lane) noexcept {
  if (lane.state() != State::kVerifying) return;
  make_ready(lane);
  send_confirm(now, lane);
}

void Handshake::on_verification_failed(Instant now, Lane& lane) {
  lanes_.close(now, lane, Reason::kSilent);
  if (!silent_flows_.on_verification_failed()) return;
  if (lane.slot != 0) {
    spreading_.stop(now);
  } else {
    lane.handshake.blame_path(CompletionStatus::kRetryExceeded);
    validator_.mark_failed(now, lane.path, CompletionStatus::kRetryExceeded);
  }
}

void Handshake::confirm(Lane& lane) noexcept {
  if (lane.state() == State::kAccepting) make_ready(lane);
}

void Handshake::make_ready(Lane& lane) noexcept {
  promotion_.on_lane_ready();
  silent_flows_.on_lane_ready();
  lane.set_state(State::kReady);
  lane.handshake.stop_timers();
  lanes_.mark_changed();
  ++env_.counters.rc_connections;
  env_.log.info(env_.host.name() + " has an RC queue pair with " + idle_state_.peer.host->name +
                " over " + describe(env_.host, lane.path) + " with an MTU of " +
                std::to_string(lane.mtu));
}

void Handshake::on_close(Instant now, Lane& lane, const ControlMessage& message) {
  lane.handshake.on_peer_report(message.report);
  if (lane.state() < State::kAborted) {
    lanes_.close(now, lane);
    if (message.reason == Reason::kSilent) silent_flows_.note_dead_flow();
    if (message.cause != CompletionStatus::kOk) {
      // The failure may show only at the peer's queue pair, so the peer is believed.
      validator_.mark_failed(now, lane.path, message.cause);
    } else if (lane.slot != 0) {
      if (message.reason == Reason::kReleased) spreading_.stop(now);
    } else if (message.reason == Reason::kReleased) {
      promotion_.release(now);
    } else {
      validator_.mark_suspect(now, lane.path);
    }
  } else if (lane.state() == State::kClosing) {
    lane.set_state(State::kClosed);
    lanes_.mark_changed();
    if (message.kind == Kind::kClose) send_report(now, Kind::kClosed, lane);
  }
}

void Handshake::on_drained(Instant now, Lane& lane) noexcept {
  assert(lane.state() == State::kAborted);
  if (aborted_) {
    lane.set_state(State::kClosing);
  } else if (!lane.handshake.peer_report()) {
    enter(now, lane, State::kClosing);
  } else {
    send_report(now, Kind::kClosed, lane);
    lane.set_state(State::kClosed);
    lanes_.mark_changed();
  }
}

std::unique_ptr<Lane> Handshake::take_closed() noexcept {
  std::unique_ptr<Lane> lane = lanes_.take_closed();
  if (!lane) return nullptr;
  if (closed_.size() == kMostClosedLanes) closed_.erase(closed_.begin());
  closed_.push_back({lane->id, lane->writes_served()});
  return lane;
}

// The report of a lane that has served no writes is the same as that of a lane that never was.
bool Handshake::owes_reports() const noexcept {
  return std::ranges::any_of(closed_,
                             [](const ClosedLane& lane) { return lane.writes_served != 0; });
}

void Handshake::abort_all(Instant now) noexcept {
  aborted_ = true;
  for (const auto& lane : lanes_.all()) {
    lanes_.close(now, *lane);
    if (lane->state() != State::kAborted) lane->handshake.stop_timers();
  }
  promotion_.demote();
}

void Handshake::on_timer(Instant now, bool ticking) noexcept {
  for (const auto& lane : lanes_.all()) {
    if (lane->handshake.timers().is_due(Timer::kDrain, now)) {
      lane->handshake.stop_timers();
      resources_.drain_later(*lane);
    } else if (!ticking || lane->state() == State::kClosed) {
      continue;
    } else if (lane->handshake.timers().is_due(Timer::kVerification, now)) {
      on_verification_failed(now, *lane);
    } else if (lane->handshake.timers().is_due(Timer::kRetry, now)) {
      repeat(now, *lane);
    }
  }
}

Instant Handshake::deadline(bool ticking) const noexcept {
  Instant earliest = kNever;
  for (const auto& lane : lanes_.all()) {
    const TimerTable<Timer>& timers = lane->handshake.timers();
    earliest = std::min(earliest, ticking ? timers.earliest() : timers.deadline(Timer::kDrain));
  }
  return earliest;
}

}  // namespace roceway::endpoint
