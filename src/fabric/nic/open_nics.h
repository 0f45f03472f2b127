// Opens the NICs that a rank is to use, and says why if the host has NICs and none is usable.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "device/nic.h"
#include "fabric/host.h"

namespace roceway::fabric {

// Chooses the NICs from `ports`, and attaches them to `rails`. Throws Error if the settings require
// a NIC and there is none.
[[nodiscard]] std::vector<OpenNic> open_nics(std::vector<Rail>& rails,
                                             std::vector<device::NicPort> ports,
                                             const device::NicOptions& options);

// Opens `port` as a rank would that has no other NIC. If that fails, it sets the port's problem.
[[nodiscard]] std::optional<OpenNic> open_single_nic(device::NicPort& port,
                                                     const device::NicOptions& options);

// How many bytes each registration cache may keep pinned when `nics` NICs are open.
[[nodiscard]] std::size_t cache_capacity(std::size_t setting,
                                         std::optional<std::size_t> locked_memory_limit,
                                         std::size_t nics) noexcept;

}  // namespace roceway::fabric
