#include "collective/choice.h"

#include "collective/algorithms.h"

namespace roceway::collective {
namespace {

// From here on an allreduce gains by its pipeline, and by the copies that it spares.
constexpr std::size_t kSmallestPipelined = std::size_t{256} << 10;

}  // namespace

bool is_worth_it(Collective collective, const Placement& placement, std::size_t size,
                 bool blocking) noexcept {
  // Open MPI's nonblocking all-to-all starts all its messages at once, so the keeper finishes it
  // too.
  if (collective == Collective::kAlltoall) return alltoall_saves_packets(placement, size);
  if (!blocking) return true;
  if (collective == Collective::kAllreduce && size >= kSmallestPipelined) return true;
  // With one level, Open MPI's algorithms send what ours would.
  if (placement.hosts() == 1 || placement.most_on_a_host() == 1) return false;
  if (collective == Collective::kAllgather) return gathers_by_host(size);
  if (collective == Collective::kReduceScatter) return scatters_by_allreduce(placement, size);
  return true;
}

}  // namespace roceway::collective
