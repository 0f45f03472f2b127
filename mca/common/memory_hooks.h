// Learns through Open MPI's memory hooks what the process unmaps.
#pragma once

#include "device/unmap_log.h"

namespace roceway::mca {

// Null where Open MPI has no hooks that see it all.
[[nodiscard]] const device::UnmapLog* watch_memory() noexcept;
void stop_watching_memory() noexcept;

}  // namespace roceway::mca
