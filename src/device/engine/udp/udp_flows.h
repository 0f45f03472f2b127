// The sockets from which an engine's further flows leave. All of a rank's peers share them.
#pragma once

#include <array>
#include <cstdint>

#include "base/os/descriptor.h"
#include "base/settings/settings.h"
#include "device/work.h"

namespace roceway::engine {

// Nothing is received at their ports, so all ranks of one user on a host bind the same ones, by
// SO_REUSEPORT, which shuts other users out. The ports are taken from the top of the range down,
// and only from its top eighth, which leaves the rest to ranks that start later.
class UdpFlows {
 public:
  explicit UdpFlows(PortRange ports) noexcept
      : next_{ports.last}, left_{(ports.last - ports.first + 1U) / 8} {}

  // Each call takes a flow other than 0. A flow's port is 0 until the flow is open.
  [[nodiscard]] std::uint16_t port(std::uint8_t flow) const noexcept { return ports_[flow]; }
  [[nodiscard]] const Descriptor& socket(std::uint8_t flow) const noexcept {
    return sockets_[flow];
  }
  // Opens the flow's socket at the address of `model`. Returns false if no port or no descriptor
  // can be had.
  [[nodiscard]] bool open(std::uint8_t flow, const Descriptor& model) noexcept;

 private:
  std::array<Descriptor, device::kFlows> sockets_;
  std::array<std::uint16_t, device::kFlows> ports_{};
  std::uint16_t next_;
  unsigned left_;
};

}  // namespace roceway::engine
