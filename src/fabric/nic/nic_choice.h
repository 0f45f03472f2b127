// Which of a host's NICs a rank uses, and for which addresses. These functions do no I/O.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "device/nic.h"
#include "fabric/rail.h"

namespace roceway::fabric {

struct NicCandidates {
  std::vector<device::NicPort> usable;
  // The ports that the user would expect to be used, each with its `problem`.
  std::vector<device::NicPort> unusable;
};

// A port is usable if it has a GID for one of the `chosen` rails. A port that has GIDs only for
// other rails of `all` was left out on purpose, and is in neither list.
[[nodiscard]] NicCandidates sort_out_nics(std::vector<device::NicPort> ports,
                                          std::span<const Rail> chosen, std::span<const Rail> all);

// Moves the fastest of `ports` out, with all ports that have more than half its speed or an unknown
// speed. The rest are likely meant for management or storage.
[[nodiscard]] std::vector<device::NicPort> take_fastest(std::vector<device::NicPort>& ports,
                                                        std::span<const Rail> rails);

// Names the ports of `unusable` that were likely meant for the job, each with its problem: one that
// is faster than all of `used`, and one that has an address and is down. Empty if there is none.
[[nodiscard]] std::string describe_missed(std::span<const device::NicPort> unusable,
                                          std::span<const device::NicPort> used);

// Ranks may be near NICs in different subnets, with no route between them. So a rank whose NIC is
// not in the subnet that sorts first also takes a NIC in that subnet. Returns that NIC's index in
// `ports`, which are in the order of preference, or 0 if the first will do.
[[nodiscard]] std::size_t meeting_nic(std::span<const device::NicPort> ports,
                                      std::span<const Rail> rails);

// Marks the rails that `port` serves as those of NIC `number`, and moves them before the rails that
// have no NIC.
void attach_nic(std::vector<Rail>& rails, const device::NicPort& port, std::uint8_t number);

}  // namespace roceway::fabric
