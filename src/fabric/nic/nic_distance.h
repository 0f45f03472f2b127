// Which NIC is nearest to a rank.
#pragma once

#include <hwloc.h>

#include <vector>

#include "device/nic.h"

namespace roceway::fabric {

// Puts the ports nearest to `processors` first. Ranks with different `local_rank` get equally near
// ones in different orders. `topology` has its I/O devices.
void order_by_distance(std::vector<device::NicPort>& ports, hwloc_topology_t topology,
                       hwloc_const_cpuset_t processors, unsigned local_rank);

// The same for this machine and this process.
void order_by_distance(std::vector<device::NicPort>& ports);

}  // namespace roceway::fabric
