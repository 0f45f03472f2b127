// The negative tags under which Open MPI sends the messages of collectives.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace roceway {

// The tags of blocking collectives are the same in Open MPI 4.1 and 5.0 (coll_tags.h). Its
// nonblocking and neighbourhood collectives take their tags in turn from a range below, so a tag
// does not name them.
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

// coll/roceway's own nonblocking and persistent collectives have the lowest tags. The low bits of
// such a tag are the collective and its form, and the others count a communicator's calls.
inline constexpr std::int32_t kFirstScheduledTag = -INT32_MAX;
inline constexpr std::int32_t kScheduledTags = 1 << 29;
inline constexpr std::array<std::array<const char*, 2>, 16> kScheduledNames{{
    {"MPI_Iallgather", "MPI_Allgather_init"},
    {"MPI_Iallgatherv", "MPI_Allgatherv_init"},
    {"MPI_Iallreduce", "MPI_Allreduce_init"},
    {"MPI_Ialltoall", "MPI_Alltoall_init"},
    {"MPI_Ialltoallv", "MPI_Alltoallv_init"},
    {"MPI_Ialltoallw", "MPI_Alltoallw_init"},
    {"MPI_Ibarrier", "MPI_Barrier_init"},
    {"MPI_Ibcast", "MPI_Bcast_init"},
    {"MPI_Iexscan", "MPI_Exscan_init"},
    {"MPI_Igather", "MPI_Gather_init"},
    {"MPI_Igatherv", "MPI_Gatherv_init"},
    {"MPI_Ireduce", "MPI_Reduce_init"},
    {"MPI_Ireduce_scatter", "MPI_Reduce_scatter_init"},
    {"MPI_Ireduce_scatter_block", "MPI_Reduce_scatter_block_init"},
    {"MPI_Iscan", "MPI_Scan_init"},
    {"MPI_Iscatter", "MPI_Scatter_init"},
}};

constexpr std::int32_t scheduled_tag(std::int32_t blocking_tag, bool persistent,
                                     std::uint32_t serial) noexcept {
  const auto call = static_cast<std::int32_t>(serial * 32 % kScheduledTags);
  return kFirstScheduledTag + call + 2 * (kFirstCollectiveTag - blocking_tag) +
         (persistent ? 1 : 0);
}

// Deals out the tags of a communicator. A persistent collective keeps its tag for life, so
// persistent calls are counted apart, and no number of nonblocking calls makes their count wrap.
class ScheduledTags {
 public:
  // MPI_Comm_idup starts collectives on whichever thread polls.
  [[nodiscard]] std::int32_t take(std::int32_t blocking_tag, bool persistent) noexcept {
    auto& calls = persistent ? persistent_calls_ : nonblocking_calls_;
    return scheduled_tag(blocking_tag, persistent, calls.fetch_add(1, std::memory_order_relaxed));
  }

 private:
  std::atomic<std::uint32_t> nonblocking_calls_{0};
  std::atomic<std::uint32_t> persistent_calls_{0};
};

// -1 is MPI_ANY_TAG.
constexpr bool is_collective_tag(std::int32_t tag) noexcept { return tag < -1; }

// Whether the tag is a blocking collective's. A rank that has a message with such a tag open is
// within the collective's call.
constexpr bool is_blocking_tag(std::int32_t tag) noexcept {
  return tag <= kFirstCollectiveTag && tag >= kLastCollectiveTag;
}

// For a tag of coll/roceway's, the tag of the collective's blocking form. Any other tag stays as it
// is.
constexpr std::int32_t blocking_form(std::int32_t tag) noexcept {
  if (tag < kFirstScheduledTag || tag >= kFirstScheduledTag + kScheduledTags) return tag;
  return kFirstCollectiveTag - (tag - kFirstScheduledTag) % 32 / 2;
}

// "MPI_Allreduce" for -12. Null for a tag that is not a collective's.
constexpr const char* collective_name(std::int32_t tag) noexcept {
  if (!is_collective_tag(tag)) return nullptr;
  if (tag > kFirstCollectiveTag) return "a call that makes a communicator";
  if (tag >= kFirstScheduledTag && tag < kFirstScheduledTag + kScheduledTags) {
    const std::int32_t kind = (tag - kFirstScheduledTag) % 32;
    return kScheduledNames[kind / 2][kind % 2];
  }
  if (tag < kLastCollectiveTag) return "a nonblocking or neighbourhood collective";
  return kCollectiveNames[kFirstCollectiveTag - tag];
}

}  // namespace roceway
