// The interfaces of this host over which peers may be reached.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/ip_address.h"

namespace roceway::fabric {

// Those that a NIC speaks at an address.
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
  std::uint32_t mtu = 0;  // RoCE's, not the interface's.
  std::uint8_t nic =
      0;  // Which of the host's NICs serves it, from 1. With 0, only the engine does.
  RoceVersions versions{};
  unsigned index = 0;       // The interface's.
  std::uint32_t speed = 0;  // In Mb/s, or 0 if it does not tell.
  bool doubtful = false;    // A container bridge or a tunnel, which seldom leads to a peer.
  bool shares_subnet = false;
  // It has a TCP connection with another host, such as the launcher's, and so leads somewhere. This
  // is looked up only on a host that has too many addresses to publish.
  bool in_use = false;
  // Its interface has routes through gateways, and the host's default route is not among them.
  bool has_own_routes = false;
  std::uint8_t ports = 1;  // That carry its traffic at once. It is looked up only for a NIC's rail.

  // Of several interfaces in one subnet, the kernel's routes would always choose the first.
  [[nodiscard]] unsigned interface_towards(const IpAddress& remote) const noexcept {
    return shares_subnet && remote.within(address, prefix) ? index : 0;
  }
};

// Every address of every interface that is up. One on an interface with no cable, such as lo, has
// the MTU and the speed of its routes. Throws Error.
[[nodiscard]] std::vector<Rail> list_rails();
// More than one for a bond that balances its load, or for a VLAN on such a bond.
[[nodiscard]] std::uint8_t count_active_ports(const Rail& rail);
// Sets Rail::shares_subnet.
void mark_shared_subnets(std::span<Rail> rails) noexcept;
// The Ethernet interfaces that have none of `all` rails but may later, as they are down or have no
// address.
[[nodiscard]] std::vector<std::string> list_dormant_interfaces(std::span<const Rail> all);

// Whether `wanted`, a list as for select_rails(), takes `rail`.
[[nodiscard]] bool is_wanted(const Rail& rail, std::span<const std::string> wanted,
                             bool loopback_too = false);

// Those of `all` that `wanted` names, by interface name, shell pattern or subnet, the most
// promising first, as many as peers can be told of. An entry that starts with ^ or ! leaves out
// what it names. With none named, loopback is taken only where there is nothing else. Throws Error
// if nothing is left.
[[nodiscard]] std::vector<Rail> select_rails(std::span<const Rail> all,
                                             std::span<const std::string> wanted);

// A warning about the entries of `wanted` that ask for a rail and match none of `all`. Empty if
// there are none, or if no rail is left, which select_rails() refuses.
[[nodiscard]] std::string describe_missing_rails(std::span<const Rail> all,
                                                 std::span<const std::string> wanted);

}  // namespace roceway::fabric
