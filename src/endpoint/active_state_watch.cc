// An active state's ticks and probes: noticing stalls and silence, giving up, and going to sleep.
#include <algorithm>
#include <utility>

#include "endpoint/active_state.h"
#include "endpoint/liveness/explain.h"

namespace roceway::endpoint {
namespace {

// What concerns one peer alone, such as its death, is looked into after this without a turn.
constexpr Duration kLongestWaitForATurn = 4s;

}  // namespace

void ActiveState::wake(Instant now) noexcept {
  if (failed()) return;
  idle_ticks_ = 0;
  if (ticking()) return;
  next_tick_ = now + SilenceClassifier::kTick;
  was_concerned_ = true;
}

void ActiveState::check() noexcept {
  if (failed() || !idle_state_.ready || std::exchange(heard_, false) || checking_) return;
  const Instant now = shared_.host.now();
  checking_ = true;
  wake(now);
  if (stream_path_ != nullptr) paths_.ping(now, *stream_path_, wire::kMinMtu);
  set_timer(now);
}

void ActiveState::on_goodbye() noexcept {
  if (failed()) return;
  const Instant now = shared_.host.now();
  lanes_.on_goodbye(now);
  on_evicted(now);
}

// A queue pair cannot take back one request. Closing it has those of other owners start again.
std::vector<Callback> ActiveState::cancel(const void* owner) noexcept {
  SendQueue::Cancellation cancellation = send_queue_.cancel(owner, !failed());
  if (cancellation.lacks_memory) {
    fail(Fault::kDevice, "no memory could be had for the data of an endpoint that was closed");
  }
  const Instant now = shared_.host.now();
  for (Lane* const lane : cancellation.lanes) {
    if (lane->state >= Lane::State::kAborted) continue;
    lanes_.close(now, *lane, device::CompletionStatus::kOk);
    paths_.reopen(now, lane->path);
  }
  if (!cancellation.lanes.empty()) on_evicted(now);
  return std::move(cancellation.callbacks);
}

bool ActiveState::is_stopping() const noexcept {
  return std::ranges::any_of(lanes_.all(), [](const auto& lane) {
    return lane->state == Lane::State::kAborted && lane->rail != kEngineRail;
  });
}

// Only a ping or a pong makes a port known, and what answers it goes to the peer's own port.
bool ActiveState::admits(const Origin& origin) {
  const SocketAddress& source = origin.path.remote;
  if (!origin.is_probe) return remote_host_.sends_from(source.port);
  if (idle_state_.host->find(source.ip) != nullptr) remote_host_.add_source_port(source.port);
  return true;
}

std::uint8_t ActiveState::on_ping(Instant now, const ControlMessage& ping, const Origin& origin) {
  const bool moves = ping.reply == ControlMessage::Reply::kMove;
  if (Path* const path =
          moves ? paths_.find_or_add(origin.path, origin.rail != kEngineRail) : nullptr) {
    paths_.move(*path, ping.flows.back);
  }
  // The peer may have missed all word that a queue pair is closed, and be stalled on it.
  if (moves || lanes_.any_closing()) {
    wake(now);
    advance(now);
  }
  return paths_.way_back(origin).flow;
}

void ActiveState::on_proof(Lane& lane, device::CompletionStatus outcome) noexcept {
  if (outcome != device::CompletionStatus::kOk) return on_error(lane, outcome);
  const Instant now = shared_.host.now();
  lanes_.on_proof(lane, now);
  advance(now);
}

void ActiveState::on_evicted(Instant now) noexcept {
  wake(now);
  advance(now);
}

bool ActiveState::on_timer(Instant now, Instant due) {
  if (due != timer_) return true;
  timer_ = kNever;
  failure_detector_.before_sending(now);
  if (now >= next_tick_) on_tick(now);
  if (!failed()) paths_.on_timer(now, concerned() && !resting_);
  lanes_.on_timer(now, ticking());
  advance(now);
  return timer_ != kNever || failed() || lanes_.have_been() || !paths_.at_rest() ||
         !reassembly_.empty() || List<ActiveState, Ending>::holds(*this);
}

void ActiveState::on_tick(Instant now) {
  // A longer gap means that this process did not run.
  const Duration elapsed = std::min(now - next_tick_ + SilenceClassifier::kTick, 3 * SilenceClassifier::kTick / 2);
  next_tick_ = now + SilenceClassifier::kTick;
  if (checking_ && heard_) checking_ = heard_ = false;
  if (!std::exchange(datagram_came_, false)) room_.leave();

  // So that an idle log gives its buffers back. While the count moves, the peer's messages bring
  // it.
  if (send_queue_.unconfirmed() != 0 && delivered_at_tick_ == send_queue_.delivered())
    ask_for_count(now);
  const bool moved = look_for_stalls(now, elapsed);
  const bool answered = std::exchange(answered_, false);
  // What was sent just before this tick has had no time to be acknowledged.
  const bool has_waited = std::exchange(was_concerned_, concerned()) && concerned();
  if (moved || answered || !has_waited) {
    failure_detector_.on_progress();
  } else if (may_ping(now)) {
    look_for_stream_path(now);
    if (paths_.all().empty()) return fail(Fault::kNoRoute);
    const SilenceClassifier::Actions actions = failure_detector_.on_tick(shared_, idle_state_, paths_, elapsed);
    if (actions.fault != Fault::kNone) return fail(actions.fault);
    if (actions.warn) {
      ++shared_.counters.peers_stopped;
      shared_.log.warning(explain_stop(shared_, idle_state_, paths_));
    }
    if (actions.is_stopped) suspect_.give_way();
  }
  if (!std::exchange(stalled_, false) && std::exchange(stalled_since_, kNever) != kNever) {
    remote_host_.end_turn(idle_state_.token);
    suspect_.leave();
    resting_ = false;
  }
  if (concerned() || moved) {
    idle_ticks_ = 0;
    if (!resting_) paths_.on_tick(now);
    lanes_.spare_other_traffic(now);
    // Measured rates and pauses change with no event.
    if (lanes_.all().size() > 1 || (lanes_.promoted() && lanes_.all().empty())) reconsider(now);
  } else if (++idle_ticks_ == kTicksAwake) {
    next_tick_ = kNever;
  }
}

bool ActiveState::may_ping(Instant now) noexcept {
  stalled_ = true;
  stalled_since_ = std::min(stalled_since_, now);
  const bool is_admitted = now >= stalled_since_ + kLongestWaitForATurn && suspect_.apply();
  const bool may = is_admitted || remote_host_.take_turn(idle_state_.token, idle_state_.ready, now);
  resting_ = !may && suspect_.waits();
  if (resting_) failure_detector_.rest();
  return may;
}

void ActiveState::look_for_stream_path(Instant now) {
  if (stream_path_ != nullptr) return paths_.suspect(now, *stream_path_);
  paths_.search(now);
}

bool ActiveState::look_for_stalls(Instant now, Duration elapsed) {
  const bool counted =
      std::exchange(delivered_at_tick_, send_queue_.delivered()) != send_queue_.delivered();
  bool moved = counted;
  if (std::exchange(stream_was_busy_, !stream_.idle()) && !stream_.idle() && !moved &&
      may_ping(now)) {
    look_for_stream_path(now);
  }
  for (const auto& lane : lanes_.all()) {
    if (!lane->ready()) continue;
    const bool leads = lane.get() == send_queue_.primary();
    const bool busy = lane->in_flight != 0 || lane->queue_pair->awaits_credit() ||
                      (leads && send_queue_.unconfirmed() != 0);
    const bool was_busy = std::exchange(lane->was_busy, busy);
    if (std::exchange(lane->moved, false) || (leads && counted)) {
      moved = true;
      lane->stalled = {};
      if (lane->slot == 0) paths_.on_traffic_passed(lane->path);
    } else if (was_busy && busy) {
      // Whatever lets pings pass and not these, the stream's datagrams are like pings.
      if (answered_ && !lane->path.validating()) lane->stalled += elapsed;
      if (lanes_.has_silent_flow(now, *lane)) {
        lanes_.change_flows(now, lane->path);
      } else if (lane->stalled >= shared_.settings.peer_timeout) {
        // No warning, since a UCX program that computes for long has this effect too.
        shared_.log.info(explain_stall(shared_, idle_state_, lane->path));
        lanes_.close(now, *lane, device::CompletionStatus::kOk);
        lanes_.pause(now);
      }
      if (may_ping(now)) paths_.suspect(now, lane->path);
    }
  }
  return moved;
}

void ActiveState::note_nics_unreachable() {
  if (shared_.settings.nic == NicUse::kRequired) {
    fail(Fault::kDevice,
         "both have NICs, but no path between those works, and the setting nic is required; put "
         "their addresses in one subnet or route between them, and let UDP port 4791 pass");
  } else if (stream_path_ != nullptr && !std::exchange(shared_.warned_of_nic_path, true)) {
    shared_.log.warn_job("nic-path", explain_engines(shared_, idle_state_, paths_));
  }
}

void ActiveState::fail(Fault fault, std::string_view detail,
                       device::CompletionStatus cause) noexcept {
  if (failed()) return;
  const Instant now = shared_.host.now();
  failure_ = explain_failure(shared_, idle_state_, paths_, fault, detail);
  fault_ = fault;
  room_.leave();
  cause_ = cause;
  if (fault == Fault::kDevice && stream_path_ != nullptr) {
    paths_.send(now, *stream_path_, {.kind = ControlMessage::Kind::kReset, .cause = cause});
  }
  send_queue_.set_active_lanes({.held = true});
  lanes_.abort_all(now);
  failure_detector_.on_progress();
  suspect_.leave();
  next_tick_ = kNever;
  idle_ticks_ = kTicksAwake;
  shared_.failed.push_back(*this);
  shared_.ending.enlist(*this);
  set_timer(now);
}

}  // namespace roceway::endpoint
