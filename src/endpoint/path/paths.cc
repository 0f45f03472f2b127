// Which paths there are, and which is best. paths_probing.cc finds that out.
#include "endpoint/path/paths.h"

#include <algorithm>

namespace roceway::endpoint {
namespace {

// A loaded fast rail may answer later than an idle slow one, so this decides only between equals.
bool is_quicker(const Path& path, const Path& than) noexcept {
  constexpr std::uint8_t kSamples = 3;
  return path.samples >= kSamples && than.samples >= kSamples && path.mtu >= than.mtu &&
         path.speed() >= than.speed() && path.round_trip * 3 / 2 + 20us < than.round_trip;
}

}  // namespace

Paths::Paths(Shared& shared, IdleState& idle_state) : shared_{shared}, idle_state_{idle_state} {
  const IdleState::KnownPath known = idle_state.path;
  if (known.mtu == 0) return;
  const Route route{shared.host.rails()[known.local], idle_state.host->contacts[known.remote],
                    idle_state.port, false};
  Path* path = &add(route);
  if (known.on_nic != 0) path = &add({*route.local, *route.remote, idle_state.port, true});
  path->datagrams = known.datagrams;
  path->path.flow = idle_state.flow;
  path->was_good = true;
  take_up(*path, known.mtu);
  path->mtu_confirmed = known.mtu_confirmed != 0;
}

void Paths::remember() noexcept {
  const Path* const path = best_for_datagrams();
  idle_state_.path = {};
  if (path == nullptr || idle_state_.host->find(path->remote->ip) != path->remote) return;
  idle_state_.path.mtu_confirmed = path->mtu_confirmed ? 1 : 0;
  idle_state_.flow = path->path.flow & (device::kFlows - 1);
  idle_state_.path.datagrams = path->datagrams;
  idle_state_.path.mtu = static_cast<std::uint16_t>(path->mtu);
  idle_state_.path.local = static_cast<std::uint8_t>(path->local - shared_.host.rails().data());
  idle_state_.path.remote =
      static_cast<std::uint8_t>(path->remote - idle_state_.host->contacts.data());
  idle_state_.path.on_nic = path->rail != kEngineRail ? 1 : 0;
}

Path& Paths::add(const Route& route) {
  Path& path = *paths_.emplace_back(std::make_unique<Path>(route));
  const bool on_nic = route.rail != kEngineRail;
  if (!on_nic) path.datagrams = idle_state_.control_qpn;
  path.status = &shared_.counters.rails.row(route.local->interface,
                                            on_nic ? RailProvider::kVerbs : RailProvider::kEngine);
  return path;
}

Path* Paths::find(const device::Path& addresses, bool on_nic) const noexcept {
  for (const auto& path : paths_) {
    if (path->path.local == addresses.local && path->path.remote.ip == addresses.remote.ip &&
        (path->rail != kEngineRail) == on_nic) {
      return path.get();
    }
  }
  return nullptr;
}

Path* Paths::find_or_add(const device::Path& addresses, bool on_nic) {
  if (Path* const known = find(addresses, on_nic)) return known;
  const fabric::Rail* const local = shared_.host.find_rail(addresses.local);
  const Contact* const remote = idle_state_.host->find(addresses.remote.ip);
  if (local == nullptr || remote == nullptr) return nullptr;
  const Route engines{*local, *remote, idle_state_.port, false};
  if (on_nic && !engines.joins_nics()) return nullptr;
  Path* const twin = find(addresses, false) == nullptr ? &add(engines) : nullptr;
  return on_nic ? &add({*local, *remote, idle_state_.port, true}) : twin;
}

bool Paths::inherit(const RemoteHost::ProvenPath& proven) {
  const IpAddress& local = shared_.host.rails()[proven.local].address;
  Path* const path = find_or_add({local, {proven.remote, idle_state_.port}}, false);
  if (path == nullptr || path->largest_mtu() < proven.mtu) return false;
  adopt(*path, proven.mtu);
  path->mtu_confirmed = true;
  return true;
}

std::optional<RemoteHost::ProvenPath> Paths::to_share(const Path* path) const noexcept {
  // A datagram must have room for an introduction.
  constexpr std::uint32_t kLeastMtu = 512;
  static_assert(Datagram::room(kLeastMtu, Address::kLargestIntroduction) != 0);
  if (path == nullptr || joins_nics() || !path->mtu_confirmed || path->doubted || path->mtu < kLeastMtu) {
    return std::nullopt;
  }
  return RemoteHost::ProvenPath{
      static_cast<std::uint8_t>(path->local - shared_.host.rails().data()), path->path.remote.ip,
      path->mtu};
}

Path& Paths::twin_of(const Path& path) const noexcept { return *find(path.path, false); }

void Paths::list_candidates() {
  if (std::exchange(listed_, true)) return;
  for (const Route& route : candidate_routes(shared_.host, *idle_state_.host, idle_state_.port)) {
    static_cast<void>(find_or_add(route.path, route.joins_nics()));
  }
}

void Paths::on_introduction(Instant now, const PeerHost& host) {
  const PeerHost& published = *std::exchange(idle_state_.host, &host);
  for (const auto& path : paths_) {
    if (const Contact* const contact = host.find(path->path.remote.ip)) path->remote = contact;
  }
  const bool grown =
      host.contacts.size() != published.contacts.size() || host.revision != published.revision;
  if (grown && std::exchange(listed_, false)) survey(now);
}

void Paths::follow_links(Instant now) {
  if (std::exchange(link_changes_, shared_.link_changes) != shared_.link_changes) {
    announcing_ = true;
    if (std::exchange(listed_, false)) survey(now);
  }
  const Path* const path = announcing_ ? best_for_datagrams() : nullptr;
  if (path != nullptr) ping(now, twin_of(*path), wire::kMinMtu);
}

bool Paths::usable(const Path& path) const noexcept {
  if (!path.good()) return false;
  if (path.rail != kEngineRail || shared_.settings.nic != NicUse::kRequired ||
      !idle_state_.host->has_nic()) {
    return true;
  }
  const Path* const nics = find(path.path, true);
  return nics != nullptr && nics->good() && !nics->carries_datagrams();
}

bool Paths::better(const Path& path, const Path& than) noexcept {
  if (path.grade() != than.grade()) return path.grade() < than.grade();
  if (path.is_routed_fabric() == than.is_routed_fabric() &&
      (is_quicker(path, than) || is_quicker(than, path))) {
    return is_quicker(path, than);
  }
  if (path.speed() == than.speed() && path.mtu != than.mtu) return path.mtu > than.mtu;
  return path.promises_more_than(than);
}

Path* Paths::best_for_datagrams() const noexcept {
  Path* best = nullptr;
  for (const auto& path : paths_) {
    if (!usable(*path) || !path->carries_datagrams()) continue;
    if (best == nullptr ||
        (path->doubted != best->doubted ? best->doubted : better(*path, *best))) {
      best = path.get();
    }
  }
  return best;
}

bool Paths::nics_undecided() const noexcept {
  return std::any_of(paths_.begin(), paths_.end(), [](const auto& path) {
    return path->rail != kEngineRail && path->health == Path::Health::kUntried && path->validating();
  });
}

bool Paths::nics_unreachable() const noexcept {
  if (!listed_ || idle_state_.on_nic || !idle_state_.host->introduced ||
      shared_.host.nics().empty() || !idle_state_.host->has_nic()) {
    return false;
  }
  return std::all_of(paths_.begin(), paths_.end(), [](const auto& path) {
    return path->rail == kEngineRail || path->health == Path::Health::kLost;
  });
}

bool Paths::at_rest() const noexcept {
  return std::none_of(paths_.begin(), paths_.end(), [](const auto& path) {
    return path->validating() || (path->used && !path->good());
  });
}

device::DatagramTarget Paths::target_of(const Path& path) noexcept {
  return {path.path, path.datagrams, DatagramPort::kKey, path.version,
          path.health == Path::Health::kLost};
}

device::Path Paths::way_back(const Origin& origin) const noexcept {
  const Path* const path = find(origin.path, origin.rail != kEngineRail);
  return path != nullptr
             ? path->path
             : device::Path{origin.path.local, {origin.path.remote.ip, idle_state_.port}};
}

void Paths::send(Instant now, const Path& path, const ControlMessage& message) noexcept {
  ControlMessage addressed = message;
  addressed.to = idle_state_.token;
  shared_.send_control(now, path.rail, target_of(path), addressed);
}

}  // namespace roceway::endpoint
