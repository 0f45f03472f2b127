// Learns through Open MPI's memory hooks what the process unmaps.
#pragma once

#include "device/unmap_log.h"

namespace roceway::mca {

// Null where Open MPI has no hooks that see it all.
[[nodiscard]] const device::UnmapLog* watch_memory() noexcept;
void stop_watching_memory() noexcept;

// Loading UCX breaks mremap() with MREMAP_FIXED for the whole process. This mends it, and returns
// whether it could. Not before watch_memory(), which would undo it.
bool take_over_mremap() noexcept;

}  // namespace roceway::mca
