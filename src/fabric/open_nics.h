// Opens the NICs that a rank is to use, and says why if it has some and can use none.
#pragma once

#include <functional>
#include <vector>

#include "device/nic.h"
#include "device/unmap_log.h"
#include "fabric/host.h"

namespace roceway::fabric {

// Starts to record what the process unmaps, and gives the log, or null if that cannot be done.
// Without one, no registration is cached.
using WatchMemory = std::function<const device::UnmapLog*()>;

// Attaches them to `rails`. Throws Error if the settings require a NIC and there is none.
[[nodiscard]] std::vector<OpenNic> open_nics(std::vector<Rail>& rails,
                                             const device::NicOptions& options,
                                             const WatchMemory& watch_memory);

}  // namespace roceway::fabric
