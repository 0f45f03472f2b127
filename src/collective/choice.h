// Which collectives are faster as our schedules than as the MPI library's own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "collective/placement.h"

namespace roceway::collective {

enum class Collective : std::uint8_t {
  kBarrier,
  kBroadcast,
  kReduce,
  kAllreduce,
  kReduceScatter,
  kAllgather,
  kAlltoall,
  kAlltoallv,
};

// `size` is that of a block for an all-to-all, and else that of a rank's larger buffer. The size is
// ignored for kAlltoallv, where each rank has its own. The choice depends on no setting and no
// property of a host, since those may differ between ranks.
[[nodiscard]] bool is_worth_it(Collective collective, const Placement& placement, std::size_t size,
                               bool blocking) noexcept;

}  // namespace roceway::collective
