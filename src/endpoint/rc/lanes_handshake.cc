// Opening and closing a lane at both ends.
#include <algorithm>

#include "base/error.h"
#include "endpoint/rc/lanes.h"

namespace roceway::endpoint {
namespace {

using Step = ControlMessage::Kind;
using State = Lane::State;
using device::CompletionStatus;

// Closing is part of a failover. Opening waits as long as a probe would, for a peer that is slow.
constexpr Duration kFirstCloseRetry = 4ms;
constexpr Duration kFirstOpenRetry = 2 * congestion::kAckDelay;
constexpr Duration kLongestRetry = 400ms;
// For a NIC to write the completions of what it had begun.
constexpr Duration kTimeToStop = 1ms;
constexpr std::size_t kMostGone = 4 * kMostStripes;
// After a refusal, doubling up to six seconds.
constexpr Duration kFirstPause = 100ms;
constexpr std::uint8_t kMostRefusals = 7;

device::QueuePairInfo info_of(const Shared& shared, const Lane& lane) noexcept {
  device::QueuePairInfo info = lane.queue_pair->info();
  if (lane.rail == kEngineRail) info.source_port = shared.port.socket->source_port(lane.flow);
  return info;
}

}  // namespace

Lane* Lanes::create(Instant now, Path& path, std::uint32_t id, std::uint32_t mtu,
                    std::uint8_t slot) {
  RailDevice& device = *shared_.rails[path.rail];
  auto lane = std::make_unique<Lane>(active_state_, path, device);
  lane->id = id;
  lane->mtu = mtu;
  lane->slot = slot;
  lane->flow = choose_flow(path, slot);
  try {
    if (!device.stock_for_one_more()) throw Error{shared_.explain_shortage()};
    // A NIC's send queue has one more entry, and is rounded up to a power of two.
    lane->queue_pair = device.create_rc(Lane::kDepth - (path.rail != kEngineRail ? 1 : 0));
  } catch (const Error& error) {
    if (slot != 0) return nullptr;
    if (shared_.settings.endpoints == EndpointUse::kRc) {
      trouble_ = error.what();
    } else if (!std::exchange(shared_.warned_of_queue_pair, true)) {
      shared_.log.warning(shared_.host.name() + " can have no more RC queue pairs, so " +
                          idle_state_.host->name +
                          " and others stay on UD, which is slower: " + error.what());
    }
    pause(now);
    return nullptr;
  }
  lane->qpn = lane->queue_pair->info().qpn;
  device.add(lane->qpn, *lane);
  path.mtu_raised = false;
  path.had_queue_pair = true;
  return lanes_.emplace_back(std::move(lane)).get();
}

void Lanes::request(Instant now, Lane& lane) {
  lane.needs_probe = lane.slot != 0 || (wary_ && lane.rail != kEngineRail);
  // The handshake takes the engines' flows, which the same dead route may have silenced.
  if (wary_) paths_.suspect(now, paths_.twin_of(lane.path));
  enter(now, lane, State::kRequesting);
}

void Lanes::repeat_handshakes(Instant now) noexcept {
  for (const auto& lane : lanes_) {
    if (lane->state < State::kProbing) lane->due = now;
  }
}

bool Lanes::connect(Lane& lane, const ControlMessage& from_peer) {
  // A stopped peer's engine is silent, so the watch decides there. A NIC answers for a stopped
  // process.
  const Duration timeout =
      lane.rail == kEngineRail ? Duration::max() : shared_.settings.peer_timeout;
  lane.peer_rail = from_peer.rail;
  device::Path route = lane.path.path;
  route.flow = lane.flow;
  try {
    lane.queue_pair->connect({route, lane.mtu, from_peer.queue_pair, timeout, lane.path.version,
                              lane.rail != kEngineRail});
    return true;
  } catch (const Error& error) {
    shared_.log.info(shared_.host.name() + " cannot connect a queue pair over " +
                     describe(shared_.host, lane.path) + ": " + error.what());
    const Instant now = shared_.host.now();
    close(now, lane, CompletionStatus::kRetryExceeded);
    paths_.mark_failed(now, lane.path, CompletionStatus::kRetryExceeded);
    return false;
  }
}

// A queue pair may be connected to itself, with no handshake.
void Lanes::loop_back(Lane& lane) {
  if (!connect(lane, {.rail = lane.rail, .queue_pair = info_of(shared_, lane)})) return;
  lane.state = State::kAccepting;
  confirm(lane);
}

void Lanes::discard(const Lane& lane) noexcept {
  std::erase_if(lanes_, [&](const auto& own) { return own.get() == &lane; });
  changed_ = true;
}

void Lanes::enter(Instant now, Lane& lane, State state) noexcept {
  lane.state = state;
  lane.attempts = 0;
  changed_ = true;
  repeat(now, lane);
}

void Lanes::repeat(Instant now, Lane& lane) noexcept {
  const Duration first = lane.state == State::kClosing ? kFirstCloseRetry : kFirstOpenRetry;
  lane.due = now + std::min(first * (1 << lane.attempts), kLongestRetry);
  changed_ = changed_ || lane.is_about_to_open();
  lane.attempts = std::min<std::uint8_t>(lane.attempts + 1, 5);
  if (lane.state == State::kClosing) {
    return send_report(now, Step::kClose, {lane.id, lane.writes_served}, lane.cause, lane.reason);
  }
  const bool requesting = lane.state == State::kRequesting;
  // The path may have failed since it was proven.
  if (lane.attempts == 5) {
    paths_.suspect(now, lane.path);
    paths_.suspect(now, paths_.twin_of(lane.path));
  }
  paths_.send(now, paths_.twin_of(lane.path),
              {.kind = requesting ? Step::kRequest : Step::kAccept,
               .mtu = requesting ? lane.mtu : 0,
               .rail = lane.rail,
               .version = lane.path.version,
               .lane = lane.id,
               .queue_pair = info_of(shared_, lane),
               .slot = lane.slot,
               .needs_probe = lane.needs_probe,
               .may_evict = may_evict_,
               .for_transfers = needs_reads()});
}

// On every path, since which of them work is just what is in question.
void Lanes::send_report(Instant now, Step kind, Gone of, CompletionStatus cause,
                        Reason reason) noexcept {
  for (const auto& path : paths_.all()) {
    if (path->rail != kEngineRail && !(path->good() && path->carries_datagrams())) continue;
    paths_.send(now, *path,
                {.kind = kind,
                 .lane = of.id,
                 .report = {idle_state_.messages_received, of.writes_served},
                 .cause = cause,
                 .reason = reason});
  }
}

void Lanes::on_control(Instant now, const ControlMessage& message, const Origin& origin) {
  if (message.kind == Step::kRequest) return on_request(now, message, origin);
  Lane* const lane = with_id(message.lane);
  if (lane == nullptr) {
    if (message.kind != Step::kAccept && message.kind != Step::kClose) return;
    const auto gone = std::find_if(gone_.begin(), gone_.end(),
                                   [&](const Gone& one) { return one.id == message.lane; });
    send_report(now, Step::kClosed, gone != gone_.end() ? *gone : Gone{message.lane, 0},
                CompletionStatus::kOk, Reason::kOutdated);
  } else if (message.kind == Step::kAccept) {
    on_accept(now, *lane, message);
  } else if (message.kind == Step::kConfirm) {
    confirm(*lane);
  } else if (message.kind != Step::kRefuse) {
    on_close(now, *lane, message);
  } else if (lane->state == State::kRequesting) {
    on_refusal(now, *lane);
  }
}

// The peer's places may be taken only for now, and it evicts for an insistent request.
void Lanes::on_refusal(Instant now, const Lane& lane) noexcept {
  const bool is_further = lane.slot != 0;
  discard(lane);
  if (is_further) return stop_spreading(now);
  refusals_ = std::min<std::uint8_t>(refusals_ + 1, kMostRefusals);
  paused_until_ = std::max(paused_until_, now + kFirstPause * (1 << (refusals_ - 1)));
}

void Lanes::on_request(Instant now, const ControlMessage& request, const Origin& origin) {
  Path* const path = paths_.find_or_add(origin.path, request.rail != kEngineRail);
  if (path == nullptr || request.mtu > path->largest_mtu()) {
    return ++shared_.counters.dropped_malformed;
  }
  const auto is_this = [&](const Gone& gone) { return gone.id == request.lane; };
  if (std::any_of(gone_.begin(), gone_.end(), is_this)) return;
  if (Lane* const own = on_path(*path, request.slot)) {
    // The peer may be waiting for something of ours that was put off.
    const bool yields =
        own->state == State::kRequesting && idle_state_.token < shared_.address.token;
    if (!yields && (own->state < State::kProbing || own->state == State::kClosing))
      repeat(now, *own);
    if (!yields) return;
    discard(*own);
  }
  if (!path->good()) paths_.adopt(*path, request.mtu);
  const bool has_place = request.slot == 0
                             ? take_place(now, request.may_evict, request.for_transfers)
                             : take_place_to_spread(now);
  Lane* const lane =
      has_place ? create(now, *path, request.lane, request.mtu, request.slot) : nullptr;
  if (lane == nullptr) {
    paths_.send(now, paths_.twin_of(*path), {.kind = Step::kRefuse, .lane = request.lane});
  } else if (connect(*lane, request)) {
    lane->needs_probe = request.needs_probe;
    enter(now, *lane, State::kAccepting);
  }
}

void Lanes::on_accept(Instant now, Lane& lane, const ControlMessage& accept) {
  if (lane.state == State::kRequesting && connect(lane, accept)) {
    if (lane.needs_probe) return start_trial(now, lane);
    lane.state = State::kAccepting;
    confirm(lane);
  }
  // Also when it was ready before, as the first may have been lost.
  if (lane.ready()) {
    paths_.send(now, paths_.twin_of(lane.path), {.kind = Step::kConfirm, .lane = lane.id});
  }
}

void Lanes::on_proof(Lane& lane, Instant now) noexcept {
  if (lane.state != State::kProbing) return;
  lane.state = State::kAccepting;
  confirm(lane);
  paths_.send(now, paths_.twin_of(lane.path), {.kind = Step::kConfirm, .lane = lane.id});
}

void Lanes::confirm(Lane& lane) noexcept {
  if (lane.state != State::kAccepting) return;
  refusals_ = failed_trials_ = 0;
  lane.state = State::kReady;
  lane.due = kNever;
  changed_ = true;
  ++shared_.counters.rc_connections;
  shared_.log.info(shared_.host.name() + " has an RC queue pair with " + idle_state_.host->name +
                   " over " + describe(shared_.host, lane.path) + " with an MTU of " +
                   std::to_string(lane.mtu));
}

void Lanes::close(Instant now, Lane& lane, CompletionStatus cause, Reason reason) noexcept {
  if (lane.state >= State::kAborted) return;
  lane.queue_pair->abort();
  lane.state = State::kAborted;
  lane.cause = cause;
  lane.reason = reason;
  lane.due = now + kTimeToStop;
  changed_ = true;
}

void Lanes::abort_all(Instant now) noexcept {
  abandoned_ = true;
  for (const auto& lane : lanes_) {
    close(now, *lane, CompletionStatus::kOk);
    if (lane->state != State::kAborted) lane->due = kNever;
  }
  demote();
}

void Lanes::on_close(Instant now, Lane& lane, const ControlMessage& message) {
  lane.peer_report = message.report;
  if (lane.state < State::kAborted) {
    close(now, lane, CompletionStatus::kOk);
    wary_ = wary_ || message.reason == Reason::kSilent;
    if (message.cause != CompletionStatus::kOk) {
      // Where only the peer's queue pair can tell, its word is all there is.
      paths_.mark_failed(now, lane.path, message.cause);
    } else if (message.reason == Reason::kReleased) {
      lane.slot == 0 ? release(now) : stop_spreading(now);
    } else if (lane.slot == 0) {
      paths_.reopen(now, lane.path);
    }
  } else if (lane.state == State::kClosing) {
    lane.state = State::kClosed;
    changed_ = true;
    if (message.kind == Step::kClose) {
      send_report(now, Step::kClosed, {lane.id, lane.writes_served}, lane.cause, lane.reason);
    }
  }
}

void Lanes::on_drained(Instant now, Lane& lane) noexcept {
  lane.state = State::kClosing;
  if (abandoned_) return;
  if (!lane.peer_report) return enter(now, lane, State::kClosing);
  send_report(now, Step::kClosed, {lane.id, lane.writes_served}, lane.cause, lane.reason);
  lane.state = State::kClosed;
  changed_ = true;
}

std::unique_ptr<Lane> Lanes::take_closed() noexcept {
  const auto found = std::find_if(lanes_.begin(), lanes_.end(),
                                  [](const auto& lane) { return lane->state == State::kClosed; });
  if (found == lanes_.end()) return nullptr;
  std::unique_ptr<Lane> lane = std::move(*found);
  lanes_.erase(found);
  if (gone_.size() == kMostGone) gone_.erase(gone_.begin());
  gone_.push_back({lane->id, lane->writes_served});
  return lane;
}

void Lanes::on_timer(Instant now, bool active) noexcept {
  for (const auto& lane : lanes_) {
    if (now < lane->due || lane->state == State::kClosed) continue;
    if (lane->state == State::kAborted) {
      lane->due = kNever;
      shared_.draining.enlist(*lane);
    } else if (active) {
      lane->state == State::kProbing ? on_trial_failed(now, *lane) : repeat(now, *lane);
    }
  }
}

Instant Lanes::deadline(bool active) const noexcept {
  Instant earliest = kNever;
  for (const auto& lane : lanes_) {
    if (active || lane->state == State::kAborted) earliest = std::min(earliest, lane->due);
  }
  return earliest;
}

}  // namespace roceway::endpoint
