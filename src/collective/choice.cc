#include "collective/choice.h"

#include "collective/algorithms/algorithms.h"

namespace roceway::collective {
namespace {

constexpr std::size_t kKiB = 1024;
// With two levels (several hosts, and several ranks on a host) and this many ranks, every size
// gains.
constexpr int kManyRanks = 32;

}  // namespace

// The bounds are where races against coll/tuned show a gain, with 2 to 8 ranks and with 48.
bool is_worth_it(Collective collective, const Placement& placement, std::size_t size,
                 bool blocking) noexcept {
  if (!blocking) return true;
  const int ranks = placement.ranks();
  // With one level, Open MPI's algorithms mostly send what ours would.
  const bool two_levels = placement.hosts() > 1 && placement.most_on_a_host() > 1;
  const bool many = two_levels && ranks >= kManyRanks;
  const bool several = two_levels && ranks > 4 && !many;
  const auto is_within = [size](std::size_t above, std::size_t most) {
    return size > above && size <= most;
  };
  const auto has_blocks_from = [&](std::size_t least) { return size >= least * ranks; };
  switch (collective) {
    case Collective::kBarrier:
      return two_levels;
    case Collective::kBroadcast:
      return two_levels && !(several && is_within(16 * kKiB, 64 * kKiB));
    case Collective::kReduce:
      return two_levels && !(several && is_within(64 * kKiB, 512 * kKiB));
    case Collective::kAllreduce:
      return two_levels || size >= 4 * kKiB;
    case Collective::kReduceScatter:
      return many || (two_levels && size <= 8 * kKiB) ||
             has_blocks_from(ranks == 2 ? 16 * kKiB : 64 * kKiB);
    case Collective::kAllgather:
      return many || (two_levels && size <= 64 * kKiB) || (several && has_blocks_from(64 * kKiB)) ||
             (ranks == 2 && has_blocks_from(512 * kKiB));
    case Collective::kAlltoall:
      return alltoall_saves_packets(placement, size) || size >= 512 * kKiB;
    case Collective::kAlltoallv:
      return placement.hosts() > 1;
  }
  return false;
}

}  // namespace roceway::collective
