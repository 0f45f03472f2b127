// What an interface's driver tells through the ethtool ioctl. No request needs a privilege.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace roceway::fabric {

// The link's speed in Mb/s, or nothing if the driver does not know it.
[[nodiscard]] std::optional<std::uint32_t> read_speed(const std::string& interface);

// The names and values that `ethtool -S` prints.
[[nodiscard]] std::vector<std::pair<std::string, std::uint64_t>> read_driver_counters(
    const std::string& interface);

}  // namespace roceway::fabric
