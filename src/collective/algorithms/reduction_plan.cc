#include "collective/algorithms/reduction_plan.h"

#include <algorithm>
#include <cassert>

#include "collective/algorithms/subgroup.h"

namespace roceway::collective {
namespace {

// What a rank sends to another host at once. Each chunk costs a rendezvous, and one that is small
// enough to be eager costs a copy instead. A larger one has left the cache when it is reduced.
constexpr std::size_t kChunk = std::size_t{512} << 10;
constexpr std::size_t kLargestSegment = std::size_t{4} << 20;
// A further rank of each host joins in between hosts only for a share of this size.
constexpr std::size_t kSmallestShare = std::size_t{16} << 10;
// A message costs as much as this many further bytes.
constexpr std::size_t kMessageCost = std::size_t{8} << 10;
// Two members send no more in an exchange than in a split, but both reduce the whole operand. Above
// this size a split is better.
constexpr std::size_t kLargestExchangeOfTwo = std::size_t{64} << 10;
// Up to this size, ranks that only hand in their operand need not wait. In a split they would.
constexpr std::size_t kLargestRootedTree = std::size_t{64} << 10;

int largest_prime_factor(int number) noexcept {
  for (int factor = 2; factor * factor <= number; ++factor) {
    while (number % factor == 0 && number != factor) number /= factor;
  }
  return number;
}

// The most members, up to `most`, whose number has only factors that are worth being a radix.
int core_of(int most, std::size_t share) noexcept {
  const std::size_t largest_radix = std::max<std::size_t>(3, share / kMessageCost);
  while (static_cast<std::size_t>(largest_prime_factor(most)) > largest_radix) --most;
  return most;
}

}  // namespace

// NOLINTNEXTLINE(*-member-init): only the first `count_` stages are read.
ReductionPlan::ReductionPlan(const Placement& placement, Operand operand, bool rooted) noexcept
    : element_{operand.element},
      rooted_{rooted},
      only_folds_{rooted && operand.size <= kLargestRootedTree} {
  const std::size_t most = std::min(operand.size, kLargestSegment);
  const bool one_host = placement.hosts() == 1;
  // Where the same number of ranks on every host does not use them all, the others fold.
  const int fewest = placement.fewest_on_a_host();
  const auto worth_it = static_cast<int>(std::max<std::size_t>(1, most / kSmallestShare));
  const int lanes = only_folds_ ? 1 : core_of(one_host ? fewest : std::min(fewest, worth_it), most);
  const int hosts = core_of(placement.hosts(), std::min(most / lanes, kChunk));
  const std::size_t chunks = static_cast<std::size_t>(lanes) * (rooted && hosts == 2 ? 1 : hosts);
  share_ = segment_ = std::min(most, chunks * kChunk) / element_ * element_;
  add_level(false, placement.most_on_a_host(), lanes, one_host);
  add_level(true, placement.hosts(), hosts, true);
}

void ReductionPlan::add_level(bool across_hosts, int largest, int core, bool is_last) noexcept {
  const int fold = std::min(radix_within_host(share_), (largest + core - 1) / core);
  for (int stride = core; stride < largest; stride *= fold) {
    assert(count_ < kMostStages);
    stages_[count_++] = {Stage::Kind::kFold, across_hosts, fold, stride, share_};
  }
  for (int stride = 1; stride < core;) {
    const int radix = largest_prime_factor(core / stride);
    const bool is_final_pair = radix == 2 && stride * radix == core;
    // Within a host, an exchange would have several ranks send the same bytes to other hosts.
    const bool whole = is_last && (only_folds_ || share_ * (radix - 1) <= kMessageCost ||
                                   (is_final_pair && (rooted_ || share_ <= kLargestExchangeOfTwo)));
    if (!whole) share_ = (share_ / element_ + radix - 1) / radix * element_;
    const Stage::Kind kind = !whole    ? Stage::Kind::kSplit
                             : rooted_ ? Stage::Kind::kFold
                                       : Stage::Kind::kExchange;
    assert(count_ < kMostStages);
    stages_[count_++] = {kind, across_hosts, radix, stride, share_};
    stride *= radix;
  }
}

}  // namespace roceway::collective
