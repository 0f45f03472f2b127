
#include "endpoint/path/paths.h"

#include <algorithm>
#include <cassert>

namespace roceway::endpoint {
namespace {

// A loaded fast rail may answer later than an idle slow one, so round trips decide only between
// paths that are otherwise equal.
bool is_quicker(const Path& path, const Path& than) noexcept {
  constexpr Duration kMargin = 20us;
  return path.samples >= kRoundTripSamples && than.samples >= kRoundTripSamples &&
         path.mtu >= than.mtu && path.speed() >= than.speed() &&
         path.round_trip * 3 / 2 + kMargin < than.round_trip;
}

}  // namespace

Paths::Paths(const Environment& environment, ControlChannel& control, PathReporter& reporter,
             PeerRecord& record)
    : env_{environment}, control_{control}, reporter_{reporter}, record_{record} {
  const PeerRecord::KnownPath known = record.path;
  if (known.mtu == 0) return;
  const Route route{env_.host.rails()[known.local], record.host->contacts[known.remote],
                    record.port, false};
  Path* path = &add(route);
  if (known.on_nic != 0) path = &add({*route.local, *route.remote, record.port, true});
  path->datagrams = known.datagrams;
  path->path.flow = record.flow;
  path->history = Path::History::kWorked;
  mark_valid(*path, known.mtu);
  path->mtu_confirmed = known.mtu_confirmed != 0;
}

void Paths::remember() noexcept {
  const Path* const path = best_for_datagrams();
  record_.path = {};
  if (path == nullptr || record_.host->find(path->remote->ip) != path->remote) return;
  record_.path.mtu_confirmed = path->mtu_confirmed ? 1 : 0;
  record_.flow = path->path.flow & (device::kFlows - 1);
  record_.path.datagrams = path->datagrams;
  record_.path.mtu = static_cast<std::uint16_t>(path->mtu);
  record_.path.local = static_cast<std::uint8_t>(path->local - env_.host.rails().data());
  record_.path.remote = static_cast<std::uint8_t>(path->remote - record_.host->contacts.data());
  record_.path.on_nic = path->on_nic() ? 1 : 0;
}

Path& Paths::add(const Route& route) {
  Path& path = *paths_.emplace_back(std::make_unique<Path>(route));
  if (!route.on_nic()) path.datagrams = record_.control_qpn;
  path.status = &env_.counters.rails.row(
      route.local->interface, route.on_nic() ? RailProvider::kVerbs : RailProvider::kEngine);
  return path;
}

Path* Paths::find(const device::Path& addresses, bool on_nic) const noexcept {
  for (const auto& path : paths_) {
    if (path->path.local == addresses.local && path->path.remote.ip == addresses.remote.ip &&
        path->on_nic() == on_nic) {
      return path.get();
    }
  }
  return nullptr;
}

Path* Paths::find_or_add(const device::Path& addresses, bool on_nic) {
  if (Path* const known = find(addresses, on_nic)) return known;
  const fabric::Rail* const local = env_.host.find_rail(addresses.local);
  const Contact* const remote = record_.host->find(addresses.remote.ip);
  if (local == nullptr || remote == nullptr) return nullptr;
  const Route engines{*local, *remote, record_.port, false};
  if (on_nic && !engines.joins_nics()) return nullptr;
  Path* const twin = find(addresses, false) == nullptr ? &add(engines) : nullptr;
  return on_nic ? &add({*local, *remote, record_.port, true}) : twin;
}

bool Paths::inherit(const RemoteHost::ProvenPath& proven) {
  const IpAddress& local = env_.host.rails()[proven.local].address;
  Path* const path = find_or_add({local, {proven.remote, record_.port}}, false);
  if (path == nullptr || path->largest_mtu() < proven.mtu) return false;
  adopt(*path, proven.mtu);
  path->mtu_confirmed = true;
  return true;
}

std::optional<RemoteHost::ProvenPath> Paths::to_share(const Path* path) const noexcept {
  // A datagram must have room for an introduction.
  constexpr std::uint32_t kLeastMtu = 512;
  static_assert(Datagram::room(kLeastMtu, Address::kLargestIntroduction) != 0);
  if (path == nullptr || joins_nics() || !path->mtu_confirmed || path->is_suspect() ||
      path->mtu < kLeastMtu) {
    return std::nullopt;
  }
  return RemoteHost::ProvenPath{static_cast<std::uint8_t>(path->local - env_.host.rails().data()),
                                path->path.remote.ip, path->mtu};
}

void Paths::list_candidates() {
  if (std::exchange(listed_, true)) return;
  for (const Route& route : candidate_routes(env_.host, *record_.host, record_.port)) {
    static_cast<void>(find_or_add(route.path, route.joins_nics()));
  }
}

bool Paths::set_peer(const PeerHost& host) {
  const PeerHost& before = *std::exchange(record_.host, &host);
  for (const auto& path : paths_) {
    if (const Contact* const contact = host.find(path->path.remote.ip)) path->remote = contact;
  }
  return host.contacts.size() != before.contacts.size() || host.revision != before.revision;
}

void Paths::mark_valid(Path& path, std::uint32_t mtu) {
  if (!path.good()) {
    path.samples = 0;
    path.good_since = env_.host.now();
    path.error = device::CompletionStatus::kOk;
    if (path.has_carried_data()) {
      path.history = Path::History::kCarriedData;
      reporter_.recovered(peer(), path);
    } else if (!path.has_worked()) {
      path.history = Path::History::kWorked;
      reporter_.found(peer(), path, mtu);
    }
  }
  assert(path.has_worked());
  if (path.state != Path::State::kValid || path.mtu != mtu) changed_ = true;
  path.state = Path::State::kValid;
  path.mtu = mtu;
  path.mtu_confirmed = mtu == path.largest_mtu();
  if (path.on_nic() && !record_.on_nic) {
    record_.on_nic = true;
    ++env_.counters.nic_connections;
  }
}

void Paths::adopt(Path& path, std::uint32_t mtu) {
  mark_valid(path, std::min(mtu, path.largest_mtu()));
  if (path.mtu_confirmed) path.validation = {};
}

void Paths::move(Path& path, std::uint8_t flow) noexcept {
  if (std::exchange(path.path.flow, flow) == flow) return;
  ++path.moves;
  changed_ = moved_ = true;
}

bool Paths::usable(const Path& path) const noexcept {
  if (!path.good()) return false;
  if (path.on_nic() || env_.settings.nic != NicUse::kRequired || !record_.host->has_nic()) {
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
        (path->is_suspect() != best->is_suspect() ? best->is_suspect() : better(*path, *best))) {
      best = path.get();
    }
  }
  return best;
}

bool Paths::nics_undecided() const noexcept {
  return std::any_of(paths_.begin(), paths_.end(), [](const auto& path) {
    return path->on_nic() && path->state == Path::State::kUntried && path->validating();
  });
}

bool Paths::nics_unreachable() const noexcept {
  if (!listed_ || record_.on_nic || !record_.host->introduced || env_.host.nics().empty() ||
      !record_.host->has_nic()) {
    return false;
  }
  return std::all_of(paths_.begin(), paths_.end(), [](const auto& path) {
    return !path->on_nic() || path->state == Path::State::kFailed;
  });
}

bool Paths::at_rest() const noexcept {
  return std::none_of(paths_.begin(), paths_.end(), [](const auto& path) {
    return path->validating() || (path->has_carried_data() && !path->good());
  });
}

device::DatagramTarget Paths::target_of(const Path& path) noexcept {
  return {path.path, path.datagrams, DatagramPort::kKey, path.version,
          path.state == Path::State::kFailed};
}

device::Path Paths::way_back(const Origin& origin) const noexcept {
  const Path* const path = find(origin.path, origin.on_nic());
  return path != nullptr ? path->path
                         : device::Path{origin.path.local, {origin.path.remote.ip, record_.port}};
}

void Paths::send(Instant now, const Path& path, ControlMessage message,
                 std::uint8_t flow) noexcept {
  message.to = record_.token;
  device::DatagramTarget target = target_of(path);
  target.path.flow = flow;
  control_.send(now, path.device_index, target, message);
}

void Paths::ping(Instant now, const Path& path, std::uint32_t size) noexcept {
  using Reply = ControlMessage::Reply;
  const Path& via = path.carries_datagrams() ? path : twin_of(path);
  const std::optional<std::uint8_t> peer_flow = via.validation.peer_flow;
  send(now, via,
       {.kind = ControlMessage::Kind::kPing,
        .mtu = size,
        .stamp = stamp_of(now),
        .reply = peer_flow ? Reply::kMove : Reply::kAsUsual,
        .flows = {via.path.flow, peer_flow.value_or(0)}});
}

}  // namespace roceway::endpoint
