// Which traffic class a rank's packets get, so that they find the queue that is meant for RoCE.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/settings/settings.h"
#include "device/nic.h"
#include "fabric/rail.h"

namespace roceway::fabric {

struct TrafficClass {
  // The class is capable of ECN, unless congestion control is off or the setting has other ECN
  // bits.
  std::uint8_t value = 0;
  std::string reason;
  bool is_a_guess = false;  // Nothing on this host says that the fabric heeds the class.

  [[nodiscard]] std::uint8_t dscp() const noexcept { return value >> 2; }
};

// The setting decides. Without it, the first of `rails` whose NIC has a class of its own does, or
// else the first rail that has a priority with PFC.
[[nodiscard]] TrafficClass choose_traffic_class(const Settings& settings,
                                                std::span<const Rail> rails,
                                                std::span<const device::NicPort> ports);

}  // namespace roceway::fabric
