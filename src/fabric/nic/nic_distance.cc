#include "fabric/nic/nic_distance.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/owned.h"

namespace roceway::fabric {
namespace {

using Bitmap = Owned<hwloc_bitmap_t, hwloc_bitmap_free>;
// A larger value is nearer. It is the number of the rank's processors that the NIC is local to, and
// failing that the depth of the smallest object that holds both the NIC and the processors.
using Nearness = std::pair<int, int>;

Nearness nearness(const std::string& device, hwloc_topology_t topology,
                  hwloc_const_cpuset_t processors) {
  hwloc_obj_t object = nullptr;
  while ((object = hwloc_get_next_osdev(topology, object)) != nullptr) {
    if (object->name != nullptr && device == object->name) break;
  }
  if (object == nullptr) return {-1, 0};  // A software device is on no bus.
  const hwloc_const_cpuset_t local = hwloc_get_non_io_ancestor_obj(topology, object)->cpuset;
  const Bitmap set{hwloc_bitmap_alloc()};
  hwloc_bitmap_and(set.get(), local, processors);
  if (const int shared = hwloc_bitmap_weight(set.get()); shared > 0) return {shared, 0};
  hwloc_bitmap_or(set.get(), local, processors);
  const hwloc_obj_t common = hwloc_get_obj_covering_cpuset(topology, set.get());
  return {0, common != nullptr ? common->depth : 0};
}

// The sum of the rank's digits in base `count`. Ranks that are dealt round the sockets differ by a
// constant step, and a plain remainder could give all of a socket's ranks one NIC.
std::size_t turn_of(std::size_t rank, std::size_t count) noexcept {
  std::size_t sum = 0;
  for (; count > 1 && rank != 0; rank /= count) sum += rank % count;
  return sum % count;
}

unsigned own_local_rank() noexcept {
  for (const char* const name : {"OMPI_COMM_WORLD_NODE_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    if (const char* const text = std::getenv(name)) {
      return static_cast<unsigned>(std::strtoul(text, nullptr, 10));
    }
  }
  return static_cast<unsigned>(getpid());
}

void spread(std::vector<device::NicPort>& ports, std::size_t equals, unsigned local_rank) {
  const auto first = ports.begin();
  std::rotate(first, first + static_cast<std::ptrdiff_t>(turn_of(local_rank, equals)),
              first + static_cast<std::ptrdiff_t>(equals));
}

}  // namespace

void order_by_distance(std::vector<device::NicPort>& ports, hwloc_topology_t topology,
                       hwloc_const_cpuset_t processors, unsigned local_rank) {
  if (ports.empty()) return;
  const auto near = [&](const device::NicPort& port) {
    return nearness(port.device, topology, processors);
  };
  std::stable_sort(ports.begin(), ports.end(),
                   [&](const auto& a, const auto& b) { return near(a) > near(b); });
  const Nearness best = near(ports.front());
  const auto equals = std::count_if(ports.begin(), ports.end(),
                                    [&](const auto& port) { return near(port) == best; });
  spread(ports, static_cast<std::size_t>(equals), local_rank);
}

void order_by_distance(std::vector<device::NicPort>& ports) {
  if (ports.size() < 2) return;  // Reading the topology takes tens of milliseconds.
  hwloc_topology_t topology = nullptr;
  const Bitmap processors{hwloc_bitmap_alloc()};
  const bool made = hwloc_topology_init(&topology) == 0;
  const Owned<hwloc_topology_t, hwloc_topology_destroy> owner{made ? topology : nullptr};
  if (made && hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) == 0 &&
      hwloc_topology_load(topology) == 0 &&
      hwloc_get_cpubind(topology, processors.get(), HWLOC_CPUBIND_THREAD) == 0) {
    order_by_distance(ports, topology, processors.get(), own_local_rank());
  } else {
    spread(ports, ports.size(), own_local_rank());
  }
}

}  // namespace roceway::fabric
