#include "endpoint/rc/lanes.h"

#include <algorithm>

namespace roceway::endpoint {

using Reason = ControlMessage::Reason;

Lanes::Lanes(ActiveState& owner, const Environment& environment, const Devices& devices,
             Token own_token, RcResources& resources, const IdleState& idle_state, Paths& paths,
             PathValidator& validator) noexcept
    : settings_{environment.settings},
      paths_{paths},
      validator_{validator},
      lanes_{idle_state.messages},
      spreading_{owner, resources.spreading_quota(), lanes_, idle_state.peer.token == own_token},
      promotion_{owner,
                 environment,
                 resources.peer_quota(),
                 paths,
                 validator,
                 lanes_,
                 spreading_,
                 idle_state.peer.token == own_token},
      factory_{owner, environment, devices, resources, paths, lanes_, promotion_, spreading_},
      handshake_{environment, own_token, resources,  idle_state, paths,        validator,
                 lanes_,      factory_,  promotion_, spreading_, silent_flows_} {}

bool Lanes::need_active_state() const noexcept {
  if (promotion_.peer_leaves()) return lanes_.any_live();
  return !lanes_.all().empty() || handshake_.owes_reports();
}

void Lanes::on_submitted(Instant now, std::size_t size) {
  lanes_.count_submitted(size);
  if (size >= kSmallestStriped) {
    silent_flows_.on_large_transfer(size);
    spreading_.on_large_transfer(now, size, promotion_.promoted());
  }
  promotion_.on_submitted(now, size);
}

void Lanes::follow_paths(Instant now) {
  const bool on_nic = std::ranges::any_of(lanes_.all(), [](const auto& lane) {
    return lane->ready() && lane->on_nic() && lane->path.good();
  });
  for (const auto& lane : lanes_.all()) {
    const Path& path = lane->path;
    // An engine with a queue pair costs every poll a system call.
    const bool outdone = on_nic && !lane->on_nic();
    const bool resized =
        path.mtu_confirmed && (path.mtu < lane->mtu || (path.mtu_raised && path.mtu > lane->mtu));
    const bool moved = lane->path_has_moved();
    if (moved) silent_flows_.note_dead_flow();
    if (!path.good() || resized || outdone || moved) {
      lanes_.close(now, *lane, moved ? Reason::kSilent : Reason::kOutdated);
    }
  }
  for (const auto& lane : lanes_.all()) {
    if (lane->path.mtu_confirmed) lane->path.mtu_raised = false;
  }
  if (promotion_.promoted() && promotion_.allows_lanes(now)) open_first_lanes(now);
  if (spreading_.opens_flows()) open_further_flows(now);
  if (lanes_.all().empty() && !promotion_.allows_lanes(now)) promotion_.demote();
}

void Lanes::open_first_lanes(Instant now) {
  const bool engines_wait =
      paths_.nics_undecided() || (settings_.nic == NicUse::kRequired && paths_.peer().has_nic());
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
  if (best == nullptr || (!best->on_nic() && engines_wait)) return;
  const auto deserves_lane = [&](const Path& candidate) {
    const auto is_in_the_way = [&](const auto& lane) {
      if (lane->slot != 0) return false;
      return &lane->path == &candidate ||
             (lane->state() <= Lane::State::kReady && lane->path.grade() == candidate.grade() &&
              lane->path.shares_a_link_with(candidate) &&
              (&candidate != best || lane->path.speed() >= candidate.speed()));
    };
    return adds_bandwidth(candidate, *best) && std::ranges::none_of(lanes_.all(), is_in_the_way) &&
           candidate.mtu_confirmed && !candidate.is_suspect();
  };
  const auto is_first = [](const auto& lane) { return lane->slot == 0; };
  while (std::cmp_less(std::ranges::count_if(lanes_.all(), is_first), 2 * kMostStripedRails)) {
    Path* const path = best_of(deserves_lane);
    if (path == nullptr || !handshake_.open(now, *path, path->mtu, 0)) return;
  }
}

void Lanes::open_further_flows(Instant now) {
  const ActiveLanes active = choose_active_lanes(lanes_, nullptr);
  const auto rails = static_cast<std::size_t>(
      std::ranges::count_if(active.striped(), [](const Lane* lane) { return lane->slot == 0; }));
  for (const Lane* const first : active.striped().first(rails)) {
    const std::size_t flows = std::min(kMostStripes / rails, Spreading::useful_flows(*first));
    for (std::uint8_t slot = 1; slot < flows && spreading_.suits(now, *first); ++slot) {
      if (lanes_.on_path(first->path, slot) != nullptr) continue;
      if (!handshake_.open(now, first->path, first->mtu, slot)) spreading_.stop(now);
    }
  }
}

ActiveLanes Lanes::choose(Instant now, const Lane* primary) const noexcept {
  ActiveLanes active = choose_active_lanes(lanes_, primary);
  if (active.primary == nullptr) {
    active.blocked = settings_.endpoints == EndpointUse::kRc
                         ? promotion_.promoted() && promotion_.allows_lanes(now)
                         : std::ranges::any_of(lanes_.all(), &Lane::is_about_to_open);
  }
  return active;
}

void Lanes::close(Instant now, Lane& lane, device::CompletionStatus cause) {
  lanes_.close(now, lane, Reason::kOutdated, cause);
  if (cause != device::CompletionStatus::kOk) {
    validator_.mark_failed(now, lane.path, cause);
  } else {
    validator_.mark_suspect(now, lane.path);
  }
}

// Lanes with nothing in flight may be as dead as the stalled lane, and each would cost a pause of
// its own. So all lanes on the path whose flows no ping proves are replaced.
bool Lanes::replace_silent_flows(Instant now, const Lane& lane) {
  if (!silent_flows_.is_silent(now, lane)) return false;
  silent_flows_.on_lanes_replaced(now);
  for (const auto& other : lanes_.all()) {
    if (&other->path == &lane.path && (other->slot != 0 || other->on_nic())) {
      lanes_.close(now, *other, Reason::kSilent);
    }
  }
  validator_.on_flow_lost(now, lane.path);
  return true;
}

void Lanes::give_up(Instant now, Lane& lane) noexcept {
  lanes_.close(now, lane);
  promotion_.pause(now);
}

}  // namespace roceway::endpoint
