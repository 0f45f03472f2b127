// Which lanes a connection is to have, and which carries what. lanes_flows.cc and
// lanes_handshake.cc have the rest.
#include "endpoint/rc/lanes.h"

#include <algorithm>
#include <limits>

#include "endpoint/active_state.h"

namespace roceway::endpoint {
namespace {

constexpr Duration kPause = 30s;
// A peer displaces an idle one after so many bursts within a second. One all-to-all has fewer.
constexpr std::uint32_t kInsistentBursts = 8;
// A NIC takes about a millisecond to make and connect one, in which a rank copies this much.
constexpr std::size_t kWorthAQueuePair = std::size_t{4} << 20;
// A link that is slower by more than this could add next to nothing.
constexpr std::uint32_t kWidestSpread = 16;

bool is_much_faster(const Lane& lane, const Lane& than) noexcept {
  return lane.rate.measured() && than.rate.measured() && lane.rate.value() > 3 * than.rate.value();
}

bool leads_better(const Lane& lane, const Lane& than) noexcept {
  if (lane.path.grade() == than.path.grade() &&
      (is_much_faster(lane, than) || is_much_faster(than, lane))) {
    return is_much_faster(lane, than);
  }
  return Paths::better(lane.path, than.path);
}

bool adds_to(const Path& path, const Path& best) noexcept {
  return path.grade() == best.grade() &&
         (path.speed() == 0 || path.speed() * kWidestSpread > best.speed());
}

}  // namespace

bool Lanes::any_live() const noexcept {
  return std::any_of(lanes_.begin(), lanes_.end(),
                     [](const auto& lane) { return lane->state < Lane::State::kClosing; });
}

// The answer about one that has served no writes is the same as about one that never was.
bool Lanes::have_been() const noexcept {
  if (peer_leaves_) return any_live();
  return !lanes_.empty() ||
         std::ranges::any_of(gone_, [](const Gone& gone) { return gone.writes_served != 0; });
}

bool Lanes::any_closing() const noexcept {
  return std::ranges::any_of(lanes_,
                             [](const auto& lane) { return lane->state == Lane::State::kClosing; });
}

Lane* Lanes::on_path(const Path& path, std::uint8_t slot) const noexcept {
  for (const auto& lane : lanes_) {
    if (&lane->path == &path && lane->slot == slot) return lane.get();
  }
  return nullptr;
}

Lane* Lanes::with_id(std::uint32_t id) const noexcept {
  for (const auto& lane : lanes_) {
    if (lane->id == id) return lane.get();
  }
  return nullptr;
}

bool Lanes::may_have_any(Instant now) const noexcept {
  const EndpointUse use = shared_.settings.endpoints;
  return now >= paused_until_ && !peer_leaves_ &&
         (use == EndpointUse::kRc || (use == EndpointUse::kAuto && !to_self()));
}

void Lanes::promote(Instant now) {
  if (now >= bursts_since_ + 1s) {
    bursts_since_ = now;
    bursts_ = 0;
  }
  may_evict_ = ++bursts_ >= kInsistentBursts;
  if (may_evict_ || refusals_ == 0 || needs_reads()) {
    static_cast<void>(take_place(now, may_evict_, needs_reads()));
  }
}

bool Lanes::needs_reads() const noexcept {
  return transferred_ >= kWorthAQueuePair && paths_.joins_nics();
}

bool Lanes::take_place(Instant now, bool may_evict, bool for_transfers) {
  if (promoted()) return true;
  if (!may_have_any(now)) return false;
  const Settings& settings = shared_.settings;
  const std::size_t most = settings.endpoints == EndpointUse::kRc
                               ? std::numeric_limits<std::size_t>::max()
                               : settings.rc_peers.value_or(kUsualRcPeers);
  const std::size_t most_for_transfers = settings.rc_peers.value_or(kMostAutomaticRcPeers);
  if (!place_.take(now, most, may_evict || for_transfers) &&
      !(for_transfers && place_.take(now, most_for_transfers, false))) {
    return false;
  }
  changed_ = true;
  paths_.survey(now);
  return true;
}

void Lanes::demote() noexcept {
  place_.leave();
  place_to_spread_.leave();
  spreading_ = false;
  transferred_ = 0;
}

void Lanes::release(Instant now) noexcept {
  for (const auto& lane : lanes_)
    close(now, *lane, device::CompletionStatus::kOk, Reason::kReleased);
  demote();
  refusals_ = std::max<std::uint8_t>(refusals_, 1);
  changed_ = true;
}

std::uint32_t Lanes::traffic() const noexcept {
  std::uint32_t count = submitted_ + idle_state_.messages_sent + idle_state_.messages_received;
  for (const auto& lane : lanes_) {
    if (lane->ready()) count += lane->writes_served + lane->queue_pair->writes_served();
  }
  return count;
}

bool Lanes::is_transferring() const noexcept {
  return std::ranges::any_of(
      lanes_, [](const auto& lane) { return lane->was_busy && lane->in_flight != 0; });
}

void Lanes::evict(Instant now, const Permit& place) noexcept {
  &place == &place_ ? release(now) : stop_spreading(now);
  ++shared_.counters.rc_evictions;
  active_state_.on_evicted(now);
}

void Lanes::pause(Instant now) noexcept {
  paused_until_ = now + kPause;
  changed_ = true;
}

void Lanes::on_goodbye(Instant now) noexcept {
  peer_leaves_ = true;
  release(now);
}

void Lanes::follow_paths(Instant now) {
  const bool on_nic = std::any_of(lanes_.begin(), lanes_.end(), [](const auto& lane) {
    return lane->ready() && lane->rail != kEngineRail && lane->path.good();
  });
  for (const auto& lane : lanes_) {
    Path& path = lane->path;
    // An engine with a queue pair costs every poll a system call.
    const bool outdone = on_nic && lane->rail == kEngineRail;
    const bool resized =
        path.mtu_confirmed && (path.mtu < lane->mtu || (path.mtu_raised && path.mtu > lane->mtu));
    const bool moved = lane->path_moves != path.moves;
    wary_ = wary_ || moved;
    if (!path.good() || resized || outdone || moved) {
      close(now, *lane, device::CompletionStatus::kOk, moved ? Reason::kSilent : Reason::kOutdated);
    }
  }
  for (const auto& lane : lanes_) lane->path.mtu_raised &= !lane->path.mtu_confirmed;
  if (promoted() && may_have_any(now)) open_missing(now);
  if (spreading_) open_further_flows(now);
  if (lanes_.empty() && !may_have_any(now)) demote();
}

void Lanes::open_missing(Instant now) {
  const bool engines_wait = paths_.nics_undecided() || (shared_.settings.nic == NicUse::kRequired &&
                                                        idle_state_.host->has_nic());
  const auto best_of = [this](auto accepts) {
    Path* best = nullptr;
    for (const auto& path : paths_.all()) {
      if (path->good() && accepts(*path) && (best == nullptr || Paths::better(*path, *best))) {
        best = path.get();
      }
    }
    return best;
  };
  const Path* const best = best_of([](const Path&) { return true; });
  if (best == nullptr || (best->rail == kEngineRail && engines_wait)) return;
  const auto is_first = [](const auto& lane) { return lane->slot == 0; };
  while (std::cmp_less(std::ranges::count_if(lanes_, is_first), 2 * kMaxRails)) {
    Path* const path = best_of([&](const Path& candidate) {
      const auto is_in_the_way = [&](const auto& lane) {
        if (lane->slot != 0) return false;
        return &lane->path == &candidate ||
               (lane->state <= Lane::State::kReady && lane->path.grade() == candidate.grade() &&
                lane->path.shares_a_link_with(candidate) &&
                (&candidate != best || lane->path.speed() >= candidate.speed()));
      };
      return adds_to(candidate, *best) &&
             std::none_of(lanes_.begin(), lanes_.end(), is_in_the_way) && candidate.mtu_confirmed &&
             !candidate.doubted;
    });
    if (path == nullptr) return;
    Lane* const lane =
        create(now, *path, static_cast<std::uint32_t>(shared_.host.random().next()), path->mtu, 0);
    if (lane == nullptr) return;
    to_self() ? loop_back(*lane) : request(now, *lane);
  }
}

ActiveLanes Lanes::choose(Instant now, const Lane* primary) const noexcept {
  ActiveLanes active;
  for (const auto& lane : lanes_) {
    if (lane.get() == primary && lane->ready()) active.primary = lane.get();
  }
  for (const auto& lane : lanes_) {
    if (lane->ready() && lane->slot == 0 &&
        (active.primary == nullptr || leads_better(*lane, *active.primary))) {
      active.primary = lane.get();
    }
  }
  if (active.primary == nullptr) {
    const auto is_opening = [](const auto& lane) { return lane->is_about_to_open(); };
    active.held = shared_.settings.endpoints == EndpointUse::kRc
                        ? promoted() && may_have_any(now)
                        : std::ranges::any_of(lanes_, is_opening);
    return active;
  }
  active.stripes[active.stripe_count++] = active.primary;
  for (const auto& lane : lanes_) {
    const auto overlaps = [&](const Lane* other) {
      return lane->path.shares_a_link_with(other->path);
    };
    const auto chosen = std::span{active.stripes}.first(active.stripe_count);
    if (lane->ready() && lane->slot == 0 && adds_to(lane->path, active.primary->path) &&
        chosen.size() < kMaxRails && std::none_of(chosen.begin(), chosen.end(), overlaps)) {
      active.stripes[active.stripe_count++] = lane.get();
    }
  }
  const auto firsts = std::span{active.stripes}.first(active.stripe_count);
  for (const auto& lane : lanes_) {
    const auto is_beside = [&](const Lane* first) { return &first->path == &lane->path; };
    if (lane->ready() && lane->slot != 0 && active.stripe_count < kMostStripes &&
        std::ranges::any_of(firsts, is_beside)) {
      active.stripes[active.stripe_count++] = lane.get();
    }
  }
  return active;
}

}  // namespace roceway::endpoint
