#include "endpoint/liveness/stall_detector.h"

#include <utility>

#include "endpoint/liveness/explain.h"

namespace roceway::endpoint {
namespace {

// A fault of one peer alone, such as its death, does not show in another connection's turn. So a
// connection that has been stalled for this long enters the probe queue, and needs no turn.
constexpr Duration kLongestWaitForATurn = 4s;

}  // namespace

StallDetector::Outcome StallDetector::on_tick(Instant now, Duration elapsed, bool needed) {
  const bool count_moved = check_stream(now);
  bool progressed = count_moved;
  for (const auto& lane : lanes_.set().all()) {
    if (lane->ready() && check_lane(now, elapsed, *lane, count_moved)) progressed = true;
  }
  const bool answered = std::exchange(answered_, false);
  // What was sent just before this tick has had no time to be acknowledged.
  const bool has_waited = std::exchange(was_needed_, needed) && needed;
  if (progressed || answered || !has_waited) {
    failure_detector_.on_progress();
  } else if (on_stall(now)) {
    const Fault fault = check_peer(now, elapsed);
    if (fault != Fault::kNone) return {.fault = fault};
  }
  if (!std::exchange(stalled_at_this_tick_, false) && is_stalled()) {
    state_ = State::kFlowing;
    remote_host_.end_turn(idle_state_.peer.token);
    queue_entry_.leave();
  }
  return {.progressed = progressed};
}

bool StallDetector::check_stream(Instant now) {
  const bool count_moved = count_has_moved();
  delivered_at_tick_ = send_queue_.delivered();
  const bool busy = !ud_sender_.stream().idle();
  if (std::exchange(stream_was_busy_, busy) && busy && !count_moved && on_stall(now)) {
    validate_stream_path(now);
  }
  return count_moved;
}

bool StallDetector::check_lane(Instant now, Duration elapsed, Lane& lane, bool count_moved) {
  const bool is_primary = &lane == send_queue_.primary();
  const bool busy = lane.in_flight.any() || lane.queue_pair()->awaits_credit() ||
                    (is_primary && send_queue_.unconfirmed() != 0);
  const StallClock::Finding finding = lane.stall.on_tick(busy, is_primary && count_moved);
  if (finding == StallClock::Finding::kProgressed) {
    // A lane that the peer has made narrower proves nothing of the path's MTU.
    if (lane.slot == 0 && lane.mtu >= lane.path.mtu) validator_.on_traffic_passed(lane.path);
    return true;
  }
  if (finding == StallClock::Finding::kIdle) return false;
  // A stall counts against the lane only while pings pass. The UD stream is then the way out, since
  // its datagrams are like pings.
  if (answered_ && !lane.path.validating()) lane.stall.add(elapsed);
  if (!lanes_.replace_silent_flows(now, lane) && lane.stall.time() >= env_.settings.peer_timeout) {
    // The stall gets no warning, since a UCX program that computes for long has the same effect.
    env_.log.info(explain_stall(env_.host, idle_state_, lane.path));
    lanes_.give_up(now, lane);
  }
  if (on_stall(now)) validator_.revalidate(now, lane.path);
  return false;
}

Fault StallDetector::check_peer(Instant now, Duration elapsed) {
  validate_stream_path(now);
  if (paths_.all().empty()) return Fault::kNoRoute;
  const SilenceClassifier::Actions actions = failure_detector_.on_tick(elapsed);
  if (actions.fault != Fault::kNone) return actions.fault;
  if (actions.warn) {
    ++env_.counters.peers_stopped;
    env_.log.warning(explain_stop(env_.host, idle_state_, paths_));
  }
  if (actions.is_stopped) queue_entry_.give_way();
  return Fault::kNone;
}

bool StallDetector::on_stall(Instant now) noexcept {
  stalled_at_this_tick_ = true;
  if (!is_stalled()) stalled_since_ = now;
  const bool is_admitted = now >= stalled_since_ + kLongestWaitForATurn && queue_entry_.apply();
  const bool may_ping = is_admitted || remote_host_.take_turn(idle_state_.peer.token,
                                                              idle_state_.readiness.ready(), now);
  state_ = !may_ping && queue_entry_.waits() ? State::kQueued : State::kStalled;
  if (is_queued()) failure_detector_.suspend();
  return may_ping;
}

void StallDetector::validate_stream_path(Instant now) {
  if (Path* const path = ud_sender_.path()) {
    validator_.revalidate(now, *path);
  } else {
    validator_.validate_unusable(now);
  }
}

}  // namespace roceway::endpoint
