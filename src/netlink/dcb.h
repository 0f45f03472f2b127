// An interface's data centre bridging: which priorities pause, and how a packet gets its priority.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace roceway::netlink {

struct Dcb {
  std::uint8_t pfc = 0;            // A bit for each priority that pauses.
  std::vector<std::string> trust;  // "dscp" and "pcp", the one that prevails first.
  bool trust_is_inferred = false;  // The driver does not say, so `trust` follows from the map.
  std::map<unsigned, unsigned> priority_of_dscp;

  // The priority of packets with `dscp`, if the map decides it.
  [[nodiscard]] std::optional<unsigned> priority(unsigned dscp) const;
  [[nodiscard]] bool pauses(unsigned dscp) const {
    const auto own = priority(dscp);
    return own && (pfc >> *own & 1) != 0;
  }
};

// Returns nothing if the driver has no DCB. A VLAN or a bond has the DCB of its first port.
[[nodiscard]] std::optional<Dcb> read_dcb(const std::string& interface);

// "priority 3", "priorities 3 and 4", "no priority".
[[nodiscard]] std::string describe_priorities(std::uint8_t bits);

}  // namespace roceway::netlink
