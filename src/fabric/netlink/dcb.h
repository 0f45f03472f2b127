// An interface's data centre bridging: which priorities pause, and how a packet gets its priority.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace roceway::fabric {

struct Dcb {
  std::uint8_t pfc = 0;            // A bit for each priority that pauses.
  std::vector<std::string> trust;  // "dscp" and "pcp", the one that prevails first.
  bool trust_is_inferred = false;  // From the map, because the driver does not say.
  std::map<unsigned, unsigned> priority_of_dscp;

  // That of packets with `dscp`, if the map decides it.
  [[nodiscard]] std::optional<unsigned> priority(unsigned dscp) const;
  [[nodiscard]] bool pauses(unsigned dscp) const {
    const auto own = priority(dscp);
    return own && (pfc >> *own & 1) != 0;
  }
};

// Nothing if the driver has no DCB. That of a VLAN or a bond is its first port's.
[[nodiscard]] std::optional<Dcb> read_dcb(const std::string& interface);

// "priority 3", "priorities 3 and 4", "no priority".
[[nodiscard]] std::string describe_priorities(std::uint8_t bits);

}  // namespace roceway::fabric
