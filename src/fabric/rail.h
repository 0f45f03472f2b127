// The interfaces of this host over which peers may be reached.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/ip_address.h"
#include "netlink/links.h"

namespace roceway::fabric {

// The versions of RoCE that a NIC speaks at an address.
struct RoceVersions {
  bool v1 = false;
  bool v2 = false;
  bool operator==(const RoceVersions&) const = default;
};

// One address of one interface.
struct Rail {
  std::string interface;
  IpAddress address;
  unsigned prefix = 0;
  std::uint32_t mtu = 0;  // The RoCE MTU, which is below the interface's.
  std::uint8_t nic = 0;   // The NIC that serves it, from 1, or 0 if only the engine does.
  RoceVersions versions{};
  unsigned index = 0;       // The interface's index.
  std::uint32_t speed = 0;  // In Mb/s, or 0 if the driver does not know.
  bool doubtful = false;    // A container bridge or a tunnel, which seldom leads to a peer.
  bool shares_subnet = false;
  // The address has a TCP connection with another host, such as the launcher's, and so leads
  // somewhere. This is looked up only on a host that has too many addresses to publish.
  bool in_use = false;
  // The interface has routes through gateways, and the host's default route is not among them.
  bool has_own_routes = false;
  // How many ports carry its traffic at once. This is looked up only for a NIC's rail.
  std::uint8_t ports = 1;

  // The index of the interface that packets to `remote` must be bound to, or 0 if the routes may
  // choose. Of several interfaces in one subnet, they would always choose the first.
  [[nodiscard]] unsigned interface_towards(const IpAddress& remote) const noexcept {
    return shares_subnet && remote.within(address, prefix) ? index : 0;
  }
};

// A rail for every address of every running interface, those of IPv4 first. A rail on an interface
// with no cable, such as lo, has the MTU and the speed of its routes.
[[nodiscard]] std::vector<Rail> list_rails(netlink::Links links);
// How many ports carry the rail's traffic: more than one on a bond that balances its load, or on a
// VLAN of such a bond.
[[nodiscard]] std::uint8_t count_active_ports(netlink::Links links, const Rail& rail);
// Sets Rail::shares_subnet.
void mark_shared_subnets(std::span<Rail> rails) noexcept;
// The Ethernet interfaces that have none of `all` rails but may later, as they are down or have no
// address.
[[nodiscard]] std::vector<std::string> list_dormant_interfaces(netlink::Links links,
                                                               std::span<const Rail> all);

}  // namespace roceway::fabric
