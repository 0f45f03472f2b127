#include "endpoint/routes.h"

#include <algorithm>
#include <map>

namespace roceway::endpoint {
namespace {

// The rail that the kernel routes `contact` through, or else one in its subnet. But of several in
// one subnet the kernel always takes the first, and this rank's NIC may be another.
const fabric::Rail* rail_towards(const fabric::Host& host, const Contact& contact) {
  const auto rails = host.rails();
  const auto direct = std::find_if(rails.begin(), rails.end(), [&](const fabric::Rail& rail) {
    return contact.ip.within(rail.address, rail.prefix);
  });
  const auto source = host.source_for(contact.ip);
  const fabric::Rail* const routed = source ? host.find_rail(*source) : nullptr;
  if (direct == rails.end()) return routed;
  return routed == nullptr || (routed->nic == 0 && direct->nic != 0) ? &*direct : routed;
}

}  // namespace

std::vector<Route> candidate_routes(const fabric::Host& host, const Address& peer) {
  // An address that both ends have, such as a container bridge's, leads back to this host. That is
  // right only if the peer has no other: then it is on this host.
  const auto is_ours = [&](const Contact& c) { return host.find_rail(c.ip) != nullptr; };
  const bool same_host = std::all_of(peer.contacts.begin(), peer.contacts.end(), is_ours);
  // By rank: RoCE v2 before v1 before the engine, and within each a direct route before another.
  std::multimap<int, Route> ranked;
  for (const Contact& contact : peer.contacts) {
    const fabric::Rail* const rail =
        !is_ours(contact) || same_host ? rail_towards(host, contact) : nullptr;
    if (rail == nullptr) continue;
    const bool direct = contact.ip.within(rail->address, rail->prefix);
    const bool v2 = rail->versions.v2 && contact.nic.v2;
    const bool v1 = !v2 && rail->versions.v1 && contact.nic.v1 && direct;
    ranked.emplace((v2   ? 0
                    : v1 ? 2
                         : 4) +
                       (direct ? 0 : 1),
                   Route{{rail->address, {contact.ip, peer.port}},
                         std::min(rail->mtu, contact.mtu),
                         v1 || v2 ? rail->nic : std::uint8_t{0},
                         v1 ? device::RoceVersion::kV1 : device::RoceVersion::kV2});
  }
  std::vector<Route> routes;
  routes.reserve(ranked.size());
  for (const auto& [rank, route] : ranked) routes.push_back(route);
  return routes;
}

std::string describe(const fabric::Host& host, const Route& route) {
  const device::Path& path = route.path;
  const fabric::Rail* const rail = host.find_rail(path.local);
  const std::string target =
      route.rail == 0 ? path.remote.text()
                      : path.remote.ip.text() + "; " +
                            host.nics()[route.rail - 1].nic->describe(path.local, route.version);
  return (rail != nullptr ? rail->interface : "an unknown interface") + " (" + path.local.text() +
         " to " + target + ')';
}

}  // namespace roceway::endpoint
