// Which NIC is nearest to a rank.
#pragma once

#include <hwloc.h>

#include <vector>

#include "device/nic.h"

namespace roceway::fabric {

// Puts the ports nearest to `processors` first. Ranks with different `local_rank` get equally near
// ports in different orders. `topology` must include the I/O devices.
void order_by_distance(std::vector<device::NicPort>& ports, hwloc_topology_t topology,
                       hwloc_const_cpuset_t processors, unsigned local_rank);

// Orders the ports by this machine's topology and this process's binding and local rank.
void order_by_distance(std::vector<device::NicPort>& ports);

}  // namespace roceway::fabric
