#include "endpoint/path/path_validator.h"

#include <algorithm>
#include <cassert>

#include "wire/packet.h"

namespace roceway::endpoint {
namespace {

using State = Path::State;

// The first round is longer than a keeper takes to notice a packet while its program computes.
constexpr Duration kFirstRound = 4ms;
constexpr Duration kLongestRound = 1s;
// The length of a round towards a peer that thousands are pinging.
constexpr Duration kRoundUnderOverload = 500ms;
// A peer that stays silent is likely stopped, and pings are not to fill its socket.
constexpr std::uint16_t kEagerRounds = 16;
constexpr Duration kSlowRound = 250ms;
constexpr unsigned kMostRoundDoublings = 6;
// This many missed rounds in a row are no chance, even on a path that loses a third of its packets.
constexpr std::uint8_t kRoundsForVerdict = 12;
// This many silent rounds make a good path suspect, and end a validation on which nothing depends.
constexpr std::uint16_t kRoundsForSuspicion = 2;
// A round that finds too few send buffers waits for the next poll to bring them back.
constexpr Duration kWaitForBuffers = 20us;
// A path that has worked for this long starts its backoff anew.
constexpr Duration kStableAfter = 1min;

// Whether silence on `path` must end in a verdict. Any other path is simply tried again later.
bool needs_verdict(const Path& path) noexcept {
  return path.good() || (path.state == State::kUntried && path.on_nic());
}

}  // namespace

void PathValidator::validate_new(Instant now) {
  paths_.list_candidates();
  for (const auto& path : paths_.all()) {
    if (path->state == State::kUntried || (path->good() && !path->mtu_confirmed)) {
      validate(now, *path);
    }
  }
}

void PathValidator::validate_unusable(Instant now) {
  paths_.list_candidates();
  for (const auto& path : paths_.all()) {
    if (!path->good()) validate(now, *path);
  }
}

void PathValidator::revalidate(Instant now, Path& path) {
  if (path.good()) validate(now, path);
}

void PathValidator::on_traffic_passed(Path& path) noexcept {
  // A validation for a larger MTU goes on.
  if (!path.good() || !path.mtu_confirmed || path.validation.goal > path.mtu) return;
  path.validation = {};
  if (std::exchange(path.state, State::kValid) == State::kSuspect) paths_.mark_changed();
}

void PathValidator::mark_suspect(Instant now, Path& path) {
  if (!path.good()) return;
  path.state = State::kSuspect;
  paths_.mark_changed();
  validate(now, path);
}

void PathValidator::mark_failed(Instant now, Path& path, device::CompletionStatus error) {
  if (!path.good()) return;
  path.error = error;
  fail(now, path);
  validate_new(now);
}

void PathValidator::on_peer_mtu(Instant now, Path& path, std::uint32_t mtu) noexcept {
  if (path.mtu_confirmed && mtu > std::max(path.mtu, path.validation.goal)) {
    validate_full_size(now, path);
  }
}

void PathValidator::on_flow_lost(Instant now, const Path& path) {
  flow_search_.on_flow_lost(now);
  remote_host().suspend_turns(now);
  reporter_.changed_flow(paths_.peer(), path);
}

void PathValidator::on_introduction(Instant now, const Address& peer) {
  if (paths_.set_peer(hosts_.intern(peer, true)) && paths_.forget_listing()) validate_new(now);
}

void PathValidator::on_tick(Instant now, unsigned link_changes) {
  if (std::exchange(link_changes_, link_changes) != link_changes) {
    announcing_ = true;
    if (paths_.forget_listing()) validate_new(now);
  }
  if (const Path* const best = announcing_ ? paths_.best_for_datagrams() : nullptr) {
    paths_.ping(now, paths_.twin_of(*best), wire::kMinMtu);
  }
  for (const auto& path : paths_.all()) {
    if (path->timers.is_due(Path::Timer::kRevalidation, now) && !path->validating()) {
      validate_full_size(now, *path);
    }
  }
}

void PathValidator::validate_full_size(Instant now, Path& path) noexcept {
  path.timers.stop(Path::Timer::kRevalidation);
  path.validation = {.goal = path.largest_mtu()};
  start_round_by(now);
}

void PathValidator::validate(Instant now, Path& path) {
  if (path.validating()) return;
  path.validation = {.goal = path.good() && path.mtu_confirmed ? path.mtu : path.largest_mtu()};
  if (path.validation.goal == path.largest_mtu()) path.timers.stop(Path::Timer::kRevalidation);
  if (!timers_.is_running(Timer::kRound)) silent_rounds_ = 0;
  const bool spare = devices_.datagrams(kEngineIndex).has_spare();
  if (spare) send_round(now, path);
  start_round_by(spare ? now + kFirstRound : now);
}

void PathValidator::start_round_by(Instant when) noexcept {
  timers_.set(Timer::kRound, std::min(timers_.deadline(Timer::kRound), when));
}

void PathValidator::send_round(Instant now, Path& path) noexcept {
  if (path.validation.rounds++ == 0) path.validation.silent_since = path.validation.scanned = now;
  // On a path between NICs, the engines go first. Their pong names the NIC's queue pair, and leaves
  // the peer's link address resolved, for which a NIC would block.
  if (path.on_nic() && (!path.good() || path.validation.rounds > 1)) {
    paths_.ping(now, paths_.twin_of(path), wire::kMinMtu);
  }
  if (!path.on_nic() || path.good()) mtu_discovery_.ping_sizes(now, path);
}

void PathValidator::on_timer(Instant now, bool needed) {
  if (!timers_.is_due(Timer::kRound, now)) return;
  if (!devices_.datagrams(kEngineIndex).has_spare()) {
    timers_.set(Timer::kRound, now + kWaitForBuffers);
    return;
  }
  const bool any_answered = std::exchange(answered_, false);
  silent_rounds_ = any_answered ? 0 : std::min<std::uint16_t>(silent_rounds_ + 1, kEagerRounds);
  const Path* const best = paths_.best_for_datagrams();
  const bool lacks_path = needed && (best == nullptr || best->is_suspect());
  const bool keep_trying = needed || silent_rounds_ < kEagerRounds;
  for (const auto& path : paths_.all()) {
    if (path->validation.rounds == 0) continue;
    conclude_round(now, *path, any_answered, needs_verdict(*path) ? keep_trying : lacks_path);
  }
  const bool troubled =
      lacks_path || (needed && std::ranges::any_of(paths_.all(), &Path::is_suspect));
  if (troubled) paths_.list_candidates();

  // A verdict on a silent path needs another path to answer in the same round.
  bool needs_comparison = false;
  std::uint32_t youngest = kEagerRounds;
  for (const auto& path : paths_.all()) {
    if (!path->validating() &&
        (lacks_path ? !path->good() : troubled && path->state == State::kUntried)) {
      path->validation = {.goal = path->largest_mtu()};
    }
    if (!path->validating()) continue;
    send_round(now, *path);
    youngest = std::min(youngest, path->validation.rounds);
    if (needs_verdict(*path) && path->validation.silent != 0) needs_comparison = true;
  }
  for (const auto& path : paths_.all()) {
    if (!needs_comparison || !path->good() || path->validating()) continue;
    if (silent_rounds_ < kRoundsForSuspicion) {
      paths_.ping(now, *path, wire::kMinMtu);
    } else {
      validate(now, *path);  // The same dead route may have silenced this path too.
      youngest = 1;
    }
  }
  for (const auto& path : paths_.all()) {
    flow_search_.scan_flows(now, *path, lacks_path || needs_verdict(*path));
  }
  report_losses();
  const bool goes_on = std::ranges::any_of(paths_.all(), &Path::validating);
  timers_.set(Timer::kRound, goes_on ? now + round_length(youngest) : kNever);
}

// Rounds in which no path answers give no verdict, so they back off.
Duration PathValidator::round_length(std::uint32_t youngest) const noexcept {
  const Duration first = should_slow_down()   ? kRoundUnderOverload
                         : readiness_.ready() ? round_
                                              : kFirstRound;
  const unsigned doublings =
      std::min({youngest - 1, std::uint32_t{silent_rounds_}, kMostRoundDoublings});
  return std::min(first * (1 << doublings), std::max({kSlowRound, round_, first}));
}

// A verdict can wait while the traffic has a path. Ranks that have no path must get through to an
// overloaded peer first.
bool PathValidator::should_slow_down() const noexcept {
  const Path* const best = peer_overloaded_ ? paths_.best_for_datagrams() : nullptr;
  // A queue pair leaves its path only at the verdict.
  const auto holds_up_a_lane = [](const auto& path) {
    return path->had_queue_pair && path->good() && path->validating();
  };
  return best != nullptr && !best->is_suspect() && !best->validating() &&
         std::ranges::none_of(paths_.all(), holds_up_a_lane);
}

void PathValidator::conclude_round(Instant now, Path& path, bool any_answered, bool keep_trying) {
  Path::Validation& validation = path.validation;
  if (std::exchange(validation.answered, false)) {
    validation.passed_in = validation.silent = validation.missed = 0;
    validation.silent_since = now;
    if (++validation.narrow == kRoundsForVerdict)
      mtu_discovery_.confirm(now, path, validation.best);
    return;
  }
  validation.silent = std::min<std::uint16_t>(validation.silent + 1, kEagerRounds);
  const bool stays_silent = validation.silent >= kRoundsForSuspicion;
  // The peer runs and the path is silent, so the host's other connections need not await a verdict.
  if (stays_silent && path.good() && path.has_carried_data() && any_answered) {
    remote_host().suspend_turns(now);
  }
  if (stays_silent && path.state == State::kValid) {
    path.state = State::kSuspect;
    paths_.mark_changed();
  }
  if (needs_verdict(path) && any_answered && ++validation.missed == kRoundsForVerdict) {
    on_verdict(now, path);
  } else if (stays_silent && !keep_trying) {
    path.revalidate_later(now, !path.has_carried_data());
    paths_.mark_changed();
  }
}

// Soft-RoCE, like some NICs, takes the source port from the queue pair and not from the flow label.
// Its one UD queue pair then cannot leave a dead route, but a new RC queue pair can.
void PathValidator::on_verdict(Instant now, Path& path) {
  const Path& twin = paths_.twin_of(path);
  if (&twin == &path || !path.good() || !path.had_queue_pair || !path.carries_datagrams() ||
      !twin.good() || twin.answered_at <= path.validation.silent_since) {
    fail(now, path);
    return;
  }
  path.ud_blocked = true;
  ++path.moves;
  path.validation = {.goal = path.validation.goal};
  paths_.mark_changed();
  remote_host().suspend_turns(now);
}

Path* PathValidator::on_pong(Instant now, const ControlMessage& pong, const Origin& origin) {
  Path* const path = paths_.find(origin.path, origin.on_nic());
  if (path == nullptr) return nullptr;
  announcing_ = false;
  // A peer that is behind with its pings answers in no order, and more pings would put it further
  // behind.
  const Duration sample = (stamp_of(now) - pong.stamp) * kStampUnit;
  if (sample <= 2 * round_) answered_ = true;
  round_ = std::clamp(sample, kShortestRound, kLongestRound);
  peer_overloaded_ = pong.ping_overload;
  if (timers_.is_running(Timer::kRound)) {
    if (should_slow_down()) {
      timers_.set(Timer::kRound, now + kRoundUnderOverload);
    } else {
      start_round_by(now + round_);
    }
  }
  if (pong.reply == ControlMessage::Reply::kTry) {
    on_scan_pong(now, *path, pong.flows, now - sample);
    return nullptr;
  }
  path->answered_at = now;
  mtu_discovery_.on_answer(now, *path, pong.mtu);
  if (pong.mtu == path->mtu && path->mtu_confirmed && !peer_overloaded_) {
    sample_round_trip(now, *path, sample);
  }
  if (Path* const nics = origin.on_nic() ? nullptr : paths_.find(origin.path, true)) {
    on_nic_named(now, *nics, pong);
  }
  report_losses();
  return path;
}

void PathValidator::on_scan_pong(Instant now, Path& path, FlowPair flows, Instant sent) {
  const FlowSearch::Finding finding = flow_search_.on_pong(now, path, flows, sent);
  if (finding == FlowSearch::Finding::kCandidate) {
    timers_.set(Timer::kRound, now);
  } else if (finding == FlowSearch::Finding::kMoved) {
    on_flow_lost(now, path);
    mtu_discovery_.ping_sizes(now, path);
  }
}

// Further samples are worth their pings only where there is another path to compare with.
void PathValidator::sample_round_trip(Instant now, Path& path, Duration sample) noexcept {
  path.round_trip = path.samples != 0 ? std::min(path.round_trip, sample) : sample;
  const auto is_rival = [&](const auto& other) {
    return other.get() != &path && other->grade() == path.grade();
  };
  if (path.samples >= kRoundTripSamples || std::ranges::none_of(paths_.all(), is_rival)) return;
  if (++path.samples < kRoundTripSamples) {
    paths_.ping(now, path, path.mtu);
  } else {
    paths_.mark_changed();
  }
}

// `path` is between the NICs, and `pong` has come between the engines at the same addresses.
void PathValidator::on_nic_named(Instant now, Path& path, const ControlMessage& pong) {
  const Qpn named =
      devices_.datagrams(path.device_index).qpn() != Qpn{} ? pong.nic_datagrams : Qpn{};
  if (std::exchange(path.datagrams, named) != named) paths_.mark_changed();
  if (!path.validating()) return;
  Path::Validation& validation = path.validation;
  if (pong.nic_is_crowded) validation.missed = 0;
  // Without UD, what the engines show has to do until a queue pair shows otherwise.
  if (!path.carries_datagrams()) mtu_discovery_.on_answer(now, path, pong.mtu);
  const bool wants_pings = path.carries_datagrams() ? !path.good() : path.validating();
  // The pings go once a round, however many pongs the engines have for their own purposes.
  if (wants_pings && std::exchange(validation.pinged, validation.rounds) != validation.rounds) {
    mtu_discovery_.ping_sizes(now, path);
  }
}

void PathValidator::fail(Instant now, Path& path) {
  assert(path.state != State::kFailed);
  if (path.good() && now - path.good_since > kStableAfter) path.backoffs = 0;
  path.state = State::kFailed;
  path.mtu_confirmed = path.ud_blocked = false;
  path.revalidate_later(now, true);
  paths_.mark_changed();
  if (!path.has_carried_data()) return;
  path.history = Path::History::kLossUnreported;
  remote_host().on_path_lost(now);
  // The paths that seem good may have gone down with the failed path.
  for (const auto& other : paths_.all()) {
    if (other->good() && !other->validating()) {
      other->validation = {.goal = other->mtu_confirmed ? other->mtu : other->largest_mtu()};
    }
  }
  start_round_by(now);
}

// A loss is reported only once it is certain on which path the traffic goes on.
void PathValidator::report_losses() {
  const Path* const best = paths_.best_for_datagrams();
  if (best == nullptr || best->is_suspect() || (best->validating() && best->validation.best == 0)) {
    return;
  }
  for (const auto& path : paths_.all()) {
    if (path->history != Path::History::kLossUnreported) continue;
    path->history = Path::History::kCarriedData;
    reporter_.failed_over(paths_.peer(), *path, *best);
  }
}

}  // namespace roceway::endpoint
