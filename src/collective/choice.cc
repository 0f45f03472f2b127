#include "collective/choice.h"

#include "collective/algorithms.h"

namespace roceway::collective {
namespace {

// Where the races show a gain. An allreduce with one level gains by its exchange, its pipeline and
// the copies that it spares. A reduce-scatter gains as a small allreduce, and as a long ring.
constexpr std::size_t kSmallestFlatAllreduce = std::size_t{4} << 10;
constexpr std::size_t kLargestSmallScatter = std::size_t{8} << 10;
constexpr std::size_t kLargestSmallGather = std::size_t{64} << 10;
constexpr std::size_t kSmallestLargeBlock = std::size_t{64} << 10;

}  // namespace

bool is_worth_it(Collective collective, const Placement& placement, std::size_t size,
                 bool blocking) noexcept {
  if (!blocking) return true;
  if (collective == Collective::kAlltoall) return alltoall_saves_packets(placement, size);
  if (collective == Collective::kAlltoallv) return false;
  if (collective == Collective::kAllreduce && size >= kSmallestFlatAllreduce) return true;
  const bool scatters = collective == Collective::kReduceScatter;
  if (scatters && size >= kSmallestLargeBlock * placement.ranks()) return true;
  // With one level, Open MPI's algorithms send what ours would.
  if (placement.hosts() == 1 || placement.most_on_a_host() == 1) return false;
  if (collective == Collective::kAllgather) return size <= kLargestSmallGather;
  return !scatters || size <= kLargestSmallScatter;
}

}  // namespace roceway::collective
