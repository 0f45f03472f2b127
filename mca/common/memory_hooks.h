// Learns through Open MPI's memory hooks what the process unmaps.
#pragma once

#include "device/unmap_log.h"

namespace roceway::mca {

// Null where Open MPI has no hooks that see it all.
[[nodiscard]] const device::UnmapLog* watch_memory() noexcept;
void stop_watching_memory() noexcept;

// Loading a UCX before 1.15 breaks mremap() with MREMAP_FIXED for the whole process. This mends it.
// Not before watch_memory(), which would undo it.
void mend_mremap() noexcept;

}  // namespace roceway::mca
