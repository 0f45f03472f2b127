#include "endpoint/routes.h"

#include <algorithm>

namespace roceway::endpoint {
namespace {

// The rail in the subnet of `remote`, or else the one that the kernel routes it through. The kernel
// decides between several in one subnet too, if its choice may be used.
const fabric::Rail* rail_towards(const fabric::Host& host, const IpAddress& remote) {
  const auto source = host.source_for(remote);
  if (const fabric::Rail* const routed = source ? host.find_rail(*source) : nullptr) return routed;
  for (const fabric::Rail& rail : host.rails()) {
    if (remote.within(rail.address, rail.prefix)) return &rail;
  }
  return nullptr;
}

}  // namespace

std::vector<Route> candidate_routes(const fabric::Host& host, const Address& peer) {
  // An address that both ends have, such as a container bridge's, leads back to this host. That is
  // right only if the peer has no other: then it is on this host.
  const auto is_ours = [&](const Contact& c) { return host.find_rail(c.ip) != nullptr; };
  const bool same_host = std::all_of(peer.contacts.begin(), peer.contacts.end(), is_ours);
  std::vector<Route> direct;
  std::vector<Route> routed;
  for (const Contact& contact : peer.contacts) {
    if (is_ours(contact) && !same_host) continue;
    if (const fabric::Rail* const rail = rail_towards(host, contact.ip)) {
      (contact.ip.within(rail->address, rail->prefix) ? direct : routed)
          .push_back({{rail->address, {contact.ip, peer.port}}, std::min(rail->mtu, contact.mtu)});
    }
  }
  direct.insert(direct.end(), routed.begin(), routed.end());
  return direct;
}

std::string describe(const fabric::Host& host, const Route& route) {
  const fabric::Rail* const rail = host.find_rail(route.path.local);
  return (rail != nullptr ? rail->interface : "an unknown interface") + " (" +
         route.path.local.text() + " to " + route.path.remote.text() + ')';
}

}  // namespace roceway::endpoint
