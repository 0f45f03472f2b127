// The negative tags under which Open MPI sends the messages of collectives.
#pragma once

#include <array>
#include <cstdint>

namespace roceway {

// Those of blocking collectives are the same in Open MPI 4.1 and 5.0 (coll_tags.h). Nonblocking and
// neighbourhood collectives take theirs in turn from a range below, so a tag does not name them.
inline constexpr std::int32_t kFirstCollectiveTag = -10;
inline constexpr std::array kCollectiveNames{"MPI_Allgather",      "MPI_Allgatherv",
                                             "MPI_Allreduce",      "MPI_Alltoall",
                                             "MPI_Alltoallv",      "MPI_Alltoallw",
                                             "MPI_Barrier",        "MPI_Bcast",
                                             "MPI_Exscan",         "MPI_Gather",
                                             "MPI_Gatherv",        "MPI_Reduce",
                                             "MPI_Reduce_scatter", "MPI_Reduce_scatter_block",
                                             "MPI_Scan",           "MPI_Scatter",
                                             "MPI_Scatterv"};
inline constexpr std::int32_t kLastCollectiveTag =
    kFirstCollectiveTag + 1 - static_cast<std::int32_t>(kCollectiveNames.size());

// -1 is MPI_ANY_TAG.
constexpr bool is_collective_tag(std::int32_t tag) noexcept { return tag < -1; }

// "MPI_Allreduce" for -12. Null for a tag that is not a collective's.
constexpr const char* collective_name(std::int32_t tag) noexcept {
  if (!is_collective_tag(tag)) return nullptr;
  if (tag > kFirstCollectiveTag) return "a call that makes a communicator";
  if (tag < kLastCollectiveTag) return "a nonblocking or neighbourhood collective";
  return kCollectiveNames[kFirstCollectiveTag - tag];
}

}  // namespace roceway
