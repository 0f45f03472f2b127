// Examinations: rounds of pings that show whether a path works, and for what size.
#include <algorithm>

#include "endpoint/path/paths.h"

namespace roceway::endpoint {
namespace {

using Health = Path::Health;
using Reply = ControlMessage::Reply;

// The first is longer than a keeper takes to notice a packet while its program computes.
constexpr Duration kFirstRound = 4ms;
constexpr Duration kLongestRound = 1s;
// Towards a peer that thousands are pinging.
constexpr Duration kRoundInACrowd = 500ms;
// A peer that stays silent is likely stopped, and its socket is not to be filled.
constexpr std::uint16_t kEagerRounds = 16;
constexpr Duration kSlowRound = 250ms;
// So many in a row are no chance, even on a path that loses a third of its packets.
constexpr std::uint8_t kRoundsForVerdict = 12;
// For a path on which nothing depends.
constexpr std::uint16_t kRoundsForALook = 2;
constexpr std::uint8_t kSamples = 3;
// Other flows are tried once five pings or so have gone unanswered.
constexpr Duration kSilenceBeforeSweep = 50ms;
// However many peers are stopped and use up the rank's sweeps, a path has these before its timeout.
constexpr int kSweepsOfEachPath = 2;
constexpr Duration kStampUnit = 64ns;

std::uint32_t stamp_of(Instant now) noexcept {
  return static_cast<std::uint32_t>(now.time_since_epoch() / kStampUnit);
}

// Whether its silence needs a verdict.
bool is_on_trial(const Path& path) noexcept {
  return path.good() || (path.health == Health::kUntried && path.rail != kEngineRail);
}

// A rail that has carried data is looked for twice a second, unless it keeps failing.
void examine_later(Instant now, Path& path, bool setback) noexcept {
  path.validation = {};
  path.next_validation = now + 500ms * (1 << std::min<int>(path.backoffs, 6));
  if (setback && path.backoffs < 0xff) ++path.backoffs;
}

}  // namespace

void Paths::ping(Instant now, const Path& path, std::uint32_t size) noexcept {
  const Path& carrier = path.carries_datagrams() ? path : twin_of(path);
  const std::optional<std::uint8_t> peer_flow = carrier.validation.peer_flow;
  send(now, carrier,
       {.kind = ControlMessage::Kind::kPing,
        .mtu = size,
        .stamp = stamp_of(now),
        .reply = peer_flow ? Reply::kMove : Reply::kAsUsual,
        .flows = {carrier.path.flow, peer_flow.value_or(0)}});
}

void Paths::sweep(Instant now, Path& path, bool urgent) noexcept {
  Path::Validation& validation = path.validation;
  // One that has been looked at in vain before gets only two rounds.
  const Duration wait = urgent || path.backoffs == 0 ? kSilenceBeforeSweep : Duration{};
  if (validation.silent == 0 || now < validation.silent_since + wait ||
      !path.carries_datagrams() || !shared_.rails[path.rail]->datagrams().has_spare()) {
    return;
  }
  const bool owed =
      (validation.passed_in != 0 && validation.passed_in + 1 == validation.rounds) ||
      now >= validation.swept + shared_.settings.peer_timeout / (kSweepsOfEachPath + 1);
  if (!owed && !shared_.sweeps.take(now, urgent)) return;
  validation.swept = now;
  device::DatagramTarget target = target_of(path);
  for (unsigned i = 0; i < FlowSweep::kPings; ++i) {
    const FlowPair flows = path.sweep.next();
    if (!shared_.has_flow(path.rail, flows.out)) continue;
    target.path.flow = flows.out;
    shared_.send_control(now, path.rail, target,
                         {.kind = ControlMessage::Kind::kPing,
                          .to = idle_state_.token,
                          .mtu = wire::kMinMtu,
                          .stamp = stamp_of(now),
                          .reply = Reply::kTry,
                          .flows = flows});
  }
}

// The usual pings went first, so a peer that was merely slow has answered those by now. But a full
// socket may have dropped them, so the same must happen again once the peer has been seen to read.
void Paths::on_other_flow(Instant now, Path& path, FlowPair flows, Instant sent) {
  Path::Validation& validation = path.validation;
  if (validation.silent == 0 || validation.answered || !shared_.has_flow(path.rail, flows.out)) {
    return;
  }
  if (validation.passed_in == 0) {
    validation.passed_in = validation.rounds;
    validation.passed_at = now;
    next_round_ = now;
  }
  if (sent + kStampUnit < validation.passed_at || validation.passed_in == validation.rounds)
    return;
  validation.passed_in = 0;
  validation.silent = validation.missed = 0;
  validation.silent_since = now;
  validation.peer_flow = flows.back;
  move(path, flows.out);
  on_flow_lost(now, path);
  ping_sizes(now, path);
}

void Paths::move(Path& path, std::uint8_t flow) noexcept {
  if (std::exchange(path.path.flow, flow) == flow) return;
  ++path.moves;
  changed_ = moved_ = true;
}

void Paths::on_flow_lost(Instant now, const Path& path) {
  shared_.sweeps.on_flow_lost(now);
  shared_.remote_host(*idle_state_.host).raise_alarm(now);
  shared_.news.changed_flow(*idle_state_.host, path);
}

void Paths::survey(Instant now) {
  list_candidates();
  for (const auto& path : paths_) {
    if (path->health == Health::kUntried || (path->good() && !path->mtu_confirmed)) validate(now, *path);
  }
}

void Paths::search(Instant now) {
  list_candidates();
  for (const auto& path : paths_) {
    if (!path->good()) validate(now, *path);
  }
}

void Paths::validate(Instant now, Path& path) {
  if (path.validating()) return;
  path.validation = {.goal = path.good() && path.mtu_confirmed ? path.mtu : path.largest_mtu()};
  if (path.validation.goal == path.largest_mtu()) path.next_validation = kNever;
  if (next_round_ == kNever) silent_rounds_ = 0;
  const bool spare = shared_.rails[kEngineRail]->datagrams().has_spare();
  if (spare) send_round(now, path);
  next_round_ = std::min(next_round_, spare ? now + kFirstRound : now);
}

void Paths::send_round(Instant now, Path& path) noexcept {
  if (path.validation.rounds++ == 0) path.validation.silent_since = path.validation.swept = now;
  if (path.rail == kEngineRail) return ping_sizes(now, path);
  // The engines go first. Their answer names the NIC's queue pair, and leaves the peer's link
  // address known, for which a NIC would block.
  if (!path.good() || path.validation.rounds > 1) ping(now, twin_of(path), wire::kMinMtu);
  if (path.good()) ping_sizes(now, path);
}

void Paths::ping_sizes(Instant now, const Path& path) noexcept {
  const Path::Validation& validation = path.validation;
  ping(now, path, validation.goal);
  if (validation.rounds <= 1) return;
  // Until anything has come back, one small ping is enough to tell narrow from dead.
  const auto below = [&](std::uint32_t size) {
    return wire::mtu_within(size - 1, path.joins_nics());
  };
  const std::uint32_t largest = validation.best != 0 ? below(validation.goal) : wire::kMinMtu;
  for (std::uint32_t size = largest;
       size >= std::max<std::uint32_t>(validation.best, wire::kMinMtu); size = below(size)) {
    if (size != validation.goal) ping(now, path, size);
  }
}

void Paths::on_timer(Instant now, bool needed) {
  if (now < next_round_) return;
  if (!shared_.rails[kEngineRail]->datagrams().has_spare()) {
    next_round_ = now + 20us;
    return;
  }
  const bool witnessed = std::exchange(answered_, false);
  silent_rounds_ = witnessed ? 0 : std::min<std::uint16_t>(silent_rounds_ + 1, kEagerRounds);
  const auto in_doubt = [](const auto& path) { return path->doubted; };
  const Path* const best = best_for_datagrams();
  const bool stranded = needed && (best == nullptr || best->doubted);
  const bool keep_trying = needed || silent_rounds_ < kEagerRounds;
  for (const auto& path : paths_) {
    if (path->validation.rounds == 0) continue;
    conclude_round(now, *path, witnessed, is_on_trial(*path) ? keep_trying : stranded);
  }
  const bool troubled = stranded || (needed && std::any_of(paths_.begin(), paths_.end(), in_doubt));
  if (troubled) list_candidates();

  bool wants_witness = false;
  std::uint32_t youngest = kEagerRounds;
  for (const auto& path : paths_) {
    if (!path->validating() &&
        (stranded ? !path->good() : troubled && path->health == Health::kUntried)) {
      path->validation = {.goal = path->largest_mtu()};
    }
    if (!path->validating()) continue;
    send_round(now, *path);
    youngest = std::min(youngest, path->validation.rounds);
    wants_witness = wants_witness || (is_on_trial(*path) && path->validation.silent != 0);
  }
  bool any = false;
  for (const auto& path : paths_) {
    if (wants_witness && path->good() && !path->validating()) {
      // The same dead route may have silenced the witness.
      silent_rounds_ < kRoundsForALook ? ping(now, *path, wire::kMinMtu) : validate(now, *path);
      if (path->validating()) youngest = 1;
    }
    any = any || path->validating();
  }
  for (const auto& path : paths_) sweep(now, *path, stranded || is_on_trial(*path));
  report_losses();
  // Rounds in which no path answers give no verdict, so they back off.
  const Duration first = gives_way() ? kRoundInACrowd : idle_state_.ready ? round_ : kFirstRound;
  const unsigned doublings = std::min({youngest - 1, std::uint32_t{silent_rounds_}, 6U});
  next_round_ =
      any ? now + std::min(first * (1 << doublings), std::max({kSlowRound, round_, first}))
          : kNever;
}

// A verdict can wait while the traffic has a path. Those that have none must get through first.
bool Paths::gives_way() const noexcept {
  const Path* const best = ping_overload_ ? best_for_datagrams() : nullptr;
  // A queue pair leaves its path only at the verdict.
  const auto holds_up_a_lane = [](const auto& path) {
    return path->had_queue_pair && path->good() && path->validating();
  };
  return best != nullptr && !best->doubted && !best->validating() &&
         std::none_of(paths_.begin(), paths_.end(), holds_up_a_lane);
}

void Paths::conclude_round(Instant now, Path& path, bool witnessed, bool keep_trying) {
  Path::Validation& validation = path.validation;
  if (std::exchange(validation.answered, false)) {
    validation.passed_in = validation.silent = validation.missed = 0;
    validation.silent_since = now;
    if (++validation.narrow == kRoundsForVerdict) settle(now, path, validation.best);
    return;
  }
  validation.silent = std::min<std::uint16_t>(validation.silent + 1, kEagerRounds);
  // The peer runs and the path is silent, so the host's other connections need not await a verdict.
  if (path.good() && path.used && witnessed && validation.silent >= kRoundsForALook) {
    shared_.remote_host(*idle_state_.host).raise_alarm(now);
  }
  if (path.good() && validation.silent >= kRoundsForALook && !path.doubted) {
    path.doubted = changed_ = true;
  }
  if (is_on_trial(path) && witnessed && ++validation.missed == kRoundsForVerdict) {
    on_verdict(now, path);
  } else if (!keep_trying && validation.silent >= kRoundsForALook) {
    examine_later(now, path, !path.used);
    changed_ = true;
  }
}

// Soft-RoCE, like some NICs, takes the source port from the queue pair and not from the flow label.
// Its one UD queue pair then cannot leave a dead route, but a new RC queue pair can.
void Paths::on_verdict(Instant now, Path& path) {
  const Path& twin = twin_of(path);
  if (&twin == &path || !path.good() || !path.had_queue_pair || !path.carries_datagrams() ||
      !twin.good() || twin.answered_at <= path.validation.silent_since) {
    return lose(now, path);
  }
  path.ud_blocked = changed_ = true;
  ++path.moves;
  path.validation = {.goal = path.validation.goal};
  shared_.remote_host(*idle_state_.host).raise_alarm(now);
}

Path* Paths::on_pong(Instant now, const ControlMessage& pong, const Origin& origin) {
  Path* const path = find(origin.path, origin.rail != kEngineRail);
  if (path == nullptr) return nullptr;
  announcing_ = false;
  // A peer that is behind with its pings answers in no order, and more of them would make it worse.
  const Duration sample = (stamp_of(now) - pong.stamp) * kStampUnit;
  answered_ = answered_ || sample <= 2 * round_;
  round_ = std::clamp(sample, kRound, kLongestRound);
  ping_overload_ = pong.ping_overload;
  if (next_round_ != kNever) {
    next_round_ = gives_way() ? now + kRoundInACrowd : std::min(next_round_, now + round_);
  }
  if (pong.reply == Reply::kTry) {
    on_other_flow(now, *path, pong.flows, now - sample);
    return nullptr;
  }
  path->answered_at = now;
  on_answer(now, *path, pong.mtu);
  if (pong.mtu == path->mtu && path->mtu_confirmed && !ping_overload_) {
    path->round_trip = path->samples != 0 ? std::min(path->round_trip, sample) : sample;
    const auto is_rival = [&](const auto& other) {
      return other.get() != path && other->grade() == path->grade();
    };
    if (path->samples < kSamples && std::any_of(paths_.begin(), paths_.end(), is_rival)) {
      ++path->samples < kSamples ? ping(now, *path, path->mtu) : void(changed_ = true);
    }
  }
  if (Path* const nics = origin.rail == kEngineRail ? find(origin.path, true) : nullptr) {
    on_nic_named(now, *nics, pong);
  }
  report_losses();
  return path;
}

void Paths::on_nic_named(Instant now, Path& path, const ControlMessage& pong) {
  const bool has_port = shared_.rails[path.rail]->datagrams().qpn() != Qpn{};
  const Qpn named = has_port ? pong.nic_datagrams : Qpn{};
  changed_ = changed_ || named != path.datagrams;
  path.datagrams = named;
  if (!path.validating()) return;
  if (pong.nic_is_crowded) path.validation.missed = 0;
  if (path.carries_datagrams()) {
    // Once a round, however many pongs the engines have for their own purposes.
    if (!path.good() && std::exchange(path.validation.pinged, path.validation.rounds) !=
                            path.validation.rounds) {
      ping_sizes(now, path);
    }
    return;
  }
  // Without UD, what the engines show has to do until a queue pair shows otherwise.
  on_answer(now, path, pong.mtu);
  if (path.validating() &&
      std::exchange(path.validation.pinged, path.validation.rounds) != path.validation.rounds) {
    ping_sizes(now, path);
  }
}

void Paths::on_answer(Instant now, Path& path, std::uint32_t size) {
  // An answer may outlast its examination.
  if (!path.validating()) {
    if (size == path.largest_mtu() && path.health == Health::kUntried) settle(now, path, size);
    return;
  }
  Path::Validation& validation = path.validation;
  validation.answered = true;
  validation.best = std::max(validation.best, size);
  if (size >= validation.goal) return settle(now, path, std::min(size, path.largest_mtu()));
  if (path.good() && path.mtu_confirmed) return;
  // Better a small MTU now than the right one later, unless another path serves meanwhile.
  const Path* const other = best_for_datagrams();
  if (path.good() ? validation.best > path.mtu : other == nullptr || other->doubted) {
    take_up(path, validation.best);
  }
}

void Paths::take_up(Path& path, std::uint32_t mtu) {
  if (!path.good()) {
    path.samples = 0;
    path.good_since = shared_.host.now();
    path.error = device::CompletionStatus::kOk;
    path.unreported = false;
    if (path.used) shared_.news.recovered(*idle_state_.host, path);
    if (!path.was_good) shared_.news.found(*idle_state_.host, path, mtu);
  }
  changed_ = changed_ || !path.good() || path.mtu != mtu || path.doubted;
  path.health = Health::kGood;
  path.was_good = true;
  path.doubted = false;
  path.mtu = mtu;
  path.mtu_confirmed = mtu == path.largest_mtu();
  if (path.rail != kEngineRail && !idle_state_.on_nic) {
    idle_state_.on_nic = true;
    ++shared_.counters.nic_connections;
  }
}

void Paths::settle(Instant now, Path& path, std::uint32_t mtu) {
  const bool was_settled = path.good() && path.mtu_confirmed;
  const bool is_news = !was_settled || mtu < path.mtu;
  path.mtu_raised = path.mtu_raised || (was_settled && mtu > path.mtu);
  take_up(path, mtu);
  changed_ = changed_ || !was_settled;
  path.mtu_confirmed = true;
  path.proven = now;
  path.validation = {};
  if (mtu == path.largest_mtu()) return path.mtu_raised ? shared_.news.has_full_size(path) : void();
  if (is_news) shared_.news.narrowed(*idle_state_.host, path);
  if (path.next_validation == kNever) examine_later(now, path, true);
}

void Paths::adopt(Path& path, std::uint32_t mtu) {
  take_up(path, std::min(mtu, path.largest_mtu()));
  if (path.mtu_confirmed) path.validation = {};
}

void Paths::suspect(Instant now, Path& path) {
  if (path.good()) validate(now, path);
}

void Paths::on_traffic_passed(Path& path) noexcept {
  // An examination for a larger MTU goes on.
  if (!path.good() || !path.mtu_confirmed || path.validation.goal > path.mtu) return;
  path.validation = {};
  changed_ = std::exchange(path.doubted, false) || changed_;
}

void Paths::reopen(Instant now, Path& path) {
  if (!path.good()) return;
  path.doubted = changed_ = true;
  validate(now, path);
}

void Paths::mark_failed(Instant now, Path& path, device::CompletionStatus error) {
  if (!path.good()) return;
  path.error = error;
  lose(now, path);
  survey(now);
}

void Paths::lose(Instant now, Path& path) {
  path.unreported = path.good() && path.used;
  if (path.good() && now - path.good_since > 1min) path.backoffs = 0;
  path.health = Health::kLost;
  path.mtu_confirmed = path.doubted = path.ud_blocked = false;
  changed_ = true;
  examine_later(now, path, true);
  if (!path.unreported) return;
  shared_.remote_host(*idle_state_.host).on_path_lost(now);
  // Those that seem good may have gone with it.
  for (const auto& other : paths_) {
    if (other->good() && !other->validating())
      other->validation = {.goal = other->mtu_confirmed ? other->mtu : other->largest_mtu()};
  }
  next_round_ = std::min(next_round_, now);
}

// Only once it is certain where the traffic goes on.
void Paths::report_losses() {
  const Path* const best = best_for_datagrams();
  if (best == nullptr || best->doubted || (best->validating() && best->validation.best == 0)) return;
  for (const auto& path : paths_) {
    if (std::exchange(path->unreported, false)) {
      shared_.news.failed_over(*idle_state_.host, *path, *best);
    }
  }
}

void Paths::on_tick(Instant now) {
  follow_links(now);
  for (const auto& path : paths_) {
    if (now < path->next_validation || path->validating()) continue;
    path->next_validation = kNever;
    path->validation = {.goal = path->largest_mtu()};
    next_round_ = std::min(next_round_, now);
  }
}

}  // namespace roceway::endpoint
