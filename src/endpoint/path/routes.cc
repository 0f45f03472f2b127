#include "endpoint/path/routes.h"

#include <algorithm>
#include <tuple>

namespace roceway::endpoint {
namespace {

constexpr std::size_t kMostCandidates = 16;

// Returns one address of each interface that may lead to `remote`, since more addresses would only
// test the same cable.
std::vector<const fabric::Rail*> rails_towards(const fabric::Host& host, const IpAddress& remote) {
  std::vector<const fabric::Rail*> rails;
  const auto add_those = [&](auto leads_there) {
    for (const fabric::Rail& rail : host.rails()) {
      const auto is_beside = [&](const fabric::Rail* other) {
        return other->interface == rail.interface;
      };
      if (std::ranges::none_of(rails, is_beside) && leads_there(rail)) rails.push_back(&rail);
    }
  };
  add_those([&](const fabric::Rail& rail) { return remote.within(rail.address, rail.prefix); });
  const bool routed = rails.empty();
  const auto source = host.source_for(remote);
  add_those([&](const fabric::Rail& rail) { return source == rail.address; });
  if (!routed) return rails;
  // Rules may give each rail a routing table of its own.
  add_those([&](const fabric::Rail& rail) { return rail.in_use && host.leads_to(rail, remote); });
  add_those([&](const fabric::Rail& rail) { return !rail.in_use && host.leads_to(rail, remote); });
  return rails;
}

// Keeps a route from an address that is in use, however many others promise more.
void keep_few(std::vector<Route>& routes) {
  if (routes.size() <= kMostCandidates) return;
  const auto end = routes.begin() + kMostCandidates;
  const auto used = std::ranges::find_if(routes, [](const Route& r) { return r.local->in_use; });
  if (used != routes.end() && used >= end) *(end - 1) = *used;
  routes.erase(end, routes.end());
}

}  // namespace

Route::Route(const fabric::Rail& from, const Contact& to, std::uint16_t port, bool on_nic) noexcept
    : path{from.address, {to.ip, port}}, local{&from}, remote{&to} {
  path.interface = from.interface_towards(to.ip);
  if (!on_nic) return;
  device_index = from.nic;
  if (!from.versions.v2 || !to.nic.v2) version = device::RoceVersion::kV1;
}

std::uint32_t Route::speed() const noexcept {
  const auto [lower, higher] = std::minmax(local->speed, remote->speed);
  return lower != 0 ? lower : higher;
}

bool Route::promises_more_than(const Route& other) const noexcept {
  // The last criterion is the order of our rails, which has the nearest NIC first.
  const auto merits = [](const Route& route) {
    return std::tuple{-route.grade(),      !route.local->doubtful,   route.speed(),
                      route.largest_mtu(), route.is_routed_fabric(), route.direct()};
  };
  return merits(*this) != merits(other) ? merits(*this) > merits(other) : local < other.local;
}

bool is_own_address(const fabric::Host& host, const IpAddress& ip) {
  return host.find_rail(ip) != nullptr || host.source_for(ip) == ip;
}

bool may_miss_the_peer(const fabric::Host& host, const PeerHost& peer, const Route& route) {
  return !peer.is_named(host.name()) && is_own_address(host, route.path.remote.ip);
}

std::vector<Route> candidate_routes(const fabric::Host& host, const PeerHost& peer,
                                    std::uint16_t port) {
  // An address that both ends have, such as a container bridge's, leads back to this host. Such an
  // address is tried only if the peer has no other, since the peer may then be on this host.
  const auto is_ours = [&](const Contact& contact) { return is_own_address(host, contact.ip); };
  const bool same_host = std::all_of(peer.contacts.begin(), peer.contacts.end(), is_ours);
  std::vector<Route> routes;
  for (const Contact& contact : peer.contacts) {
    if (!same_host && is_ours(contact)) continue;
    if (const fabric::Rail* const own = host.find_rail(contact.ip)) {
      routes.emplace_back(*own, contact, port, false);
      continue;
    }
    for (const fabric::Rail* const rail : rails_towards(host, contact.ip)) {
      routes.emplace_back(*rail, contact, port, false);
    }
  }
  std::stable_sort(routes.begin(), routes.end(), [](const Route& a, const Route& b) {
    return a.joins_nics() != b.joins_nics() ? a.joins_nics() : a.promises_more_than(b);
  });
  keep_few(routes);
  return routes;
}

std::string describe(const fabric::Host& host, const Route& route) {
  const device::Path& path = route.path;
  const std::string target = route.on_nic() ? path.remote.ip.text() + "; " +
                                                  host.nics()[route.device_index - 1].nic->describe(
                                                      path.local, route.version)
                                            : path.remote.text();
  return route.local->interface + " (" + path.local.text() + " to " + target + ')';
}

}  // namespace roceway::endpoint
