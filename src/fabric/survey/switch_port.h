// What the switch says of the port that an interface is cabled to.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "netlink/links.h"

namespace roceway::fabric {

struct SwitchPort {
  std::string name;  // "port Ethernet7 of leaf3".
  std::optional<std::uint32_t> largest_frame;
  std::optional<std::uint8_t> pfc;  // A bit for each priority that pauses.

  // A sentence for each way in which the switch port does not suit `link`, which pauses on
  // `own_pfc`.
  [[nodiscard]] std::vector<std::string> mismatches(const netlink::Interface& link,
                                                    std::uint8_t own_pfc) const;
};

// The switch ports, by the name of the host's interface.
using SwitchPorts = std::map<std::string, SwitchPort>;

}  // namespace roceway::fabric
