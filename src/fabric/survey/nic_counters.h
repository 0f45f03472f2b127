// What the kernel and the NICs themselves count of loss, pauses and congestion.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "netlink/links.h"

namespace roceway::fabric {

struct NicCounter {
  std::string interface;
  std::string name;  // The driver's name for the counter.
  const char* kind;  // "loss", "pause" or "ecn".
  std::uint64_t value = 0;
};

// The kind of a driver's counter, or null if its name is not among the known ones.
[[nodiscard]] const char* kind_of_counter(const std::string& name) noexcept;

// The counters of the interface, of its driver (ethtool -S), and of its RDMA port under
// `rdma_folder`.
[[nodiscard]] std::vector<NicCounter> read_nic_counters(
    const netlink::Interface& link, const std::string& rdma_folder = "/sys/class/infiniband");

}  // namespace roceway::fabric
