// This host's network interfaces, those that are down included.
//
// Every rank lists them as it starts, so a listing is just two netlink dumps. It reads nothing from
// sysfs, which shows the network namespace in which it was mounted, and that need not be ours.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/ip_address.h"

namespace roceway::netlink {

struct Interface {
  struct Address {
    IpAddress ip;
    unsigned prefix = 0;
    std::string label;  // The interface's name, or an alias of it such as eth0:1.
  };

  std::string name;
  unsigned index = 0;
  unsigned master = 0;  // The index of the bond or bridge that it is a member of, or 0.
  std::string kind;     // Such as "bond" or "veth" for a virtual interface, and otherwise empty.
  bool ethernet = false;
  bool loopback = false;
  bool point_to_point = false;
  bool balances_load = false;  // It is a bond that spreads traffic over its members.
  bool enabled = false;        // The administrator has set it up.
  bool running = false;        // It is enabled, and has a carrier.
  std::uint32_t mtu = 0;
  std::optional<std::uint16_t> vlan;
  // The name of the interface that has the port. That is this one, unless it is a VLAN.
  std::string port;
  std::vector<Address> addresses;
  std::uint64_t rx_dropped = 0;
  std::uint64_t rx_missed = 0;
  std::uint64_t rx_errors = 0;
  std::uint64_t tx_dropped = 0;
};

using Links = std::span<const Interface>;

// All interfaces, in the order of their indexes. Throws Error.
[[nodiscard]] std::vector<Interface> list_links();

// Null if no interface has that index.
[[nodiscard]] const Interface* find_link(Links links, unsigned index) noexcept;
// The interface that Interface::port names.
[[nodiscard]] const Interface& port_of(Links links, const Interface& link) noexcept;

// Only sysfs knows the hardware behind a port, so these two are for the operator's tools alone.
[[nodiscard]] bool is_on_a_bus(const Interface& link);
[[nodiscard]] std::optional<std::uint64_t> numa_node_of(const Interface& link);

// The interface of an address's label, such as eth0 of eth0:1.
[[nodiscard]] inline std::string link_name(const std::string& label) {
  return label.substr(0, label.find(':'));
}

}  // namespace roceway::netlink
