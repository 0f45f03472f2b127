// This host's network interfaces as an operator knows them, those that are down included.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ip_address.h"

namespace roceway::fabric {

struct Interface {
  struct Address {
    IpAddress ip;
    unsigned prefix = 0;
  };

  std::string name;
  bool loopback = false;
  bool enabled = false;  // By the administrator.
  bool running = false;  // And it has a carrier.
  std::uint32_t mtu = 0;
  std::optional<std::uint16_t> vlan;
  // The interface that has the port: its own name, unless it is a VLAN.
  std::string port;
  bool on_a_bus = false;
  std::optional<std::uint64_t> megabits;  // A second.
  std::optional<std::uint64_t> numa_node;
  std::vector<Address> addresses;
  std::uint64_t rx_dropped = 0;
  std::uint64_t rx_missed = 0;
  std::uint64_t rx_errors = 0;
  std::uint64_t tx_dropped = 0;
};

// Throws Error.
[[nodiscard]] std::vector<Interface> list_links();

// The interface of an address's label, such as eth0 of eth0:1.
[[nodiscard]] inline std::string link_name(const std::string& label) {
  return label.substr(0, label.find(':'));
}

}  // namespace roceway::fabric
