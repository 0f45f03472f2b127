// What an interface's driver tells through the ethtool ioctl. No request needs a privilege.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "netlink/links.h"

namespace roceway::fabric {

// The speed of the link's port in Mb/s, if the port is enabled and its driver knows. Each call asks
// the driver.
[[nodiscard]] std::optional<std::uint32_t> speed_of(netlink::Links links,
                                                    const netlink::Interface& link);

// The names and values that `ethtool -S` prints.
[[nodiscard]] std::vector<std::pair<std::string, std::uint64_t>> read_driver_counters(
    const std::string& interface);

}  // namespace roceway::fabric
