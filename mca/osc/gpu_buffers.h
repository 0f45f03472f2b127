// One-sided calls and memory on a GPU.
#pragma once

#include "mca/common/gpu_memory.h"
#include "protocol/rma/access.h"

namespace roceway::mca {

// Puts copies on the host in the place of the order's buffers that are on a GPU.
[[gnu::cold]] void stage_gpu_buffers(protocol::rma::AccessParams& order) noexcept;

// Whether `memory` may be that of a window. If not, the user has been told.
[[nodiscard]] bool may_be_exposed(MutableBytes memory) noexcept;

}  // namespace roceway::mca
