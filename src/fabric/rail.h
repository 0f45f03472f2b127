// The interfaces of this host over which peers may be reached.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/ip_address.h"

namespace roceway::fabric {

// Those that a NIC speaks at an address.
struct RoceVersions {
  bool v1 = false;
  bool v2 = false;
  bool operator==(const RoceVersions&) const = default;
};

// One address of one interface.
struct Rail {
  std::string interface;
  IpAddress address;
  unsigned prefix = 0;
  std::uint32_t mtu = 0;  // RoCE's, not the interface's.
  std::uint8_t nic =
      0;  // Which of the host's NICs serves it, from 1. With 0, only the engine does.
  RoceVersions versions{};
  unsigned index = 0;       // The interface's.
  std::uint32_t speed = 0;  // In Mb/s, or 0 if it does not tell.
  bool doubtful = false;    // A container bridge or a tunnel, which seldom leads to a peer.
  bool shares_subnet = false;

  // Of several interfaces in one subnet, the kernel's routes would always choose the first.
  [[nodiscard]] unsigned interface_towards(const IpAddress& remote) const noexcept {
    return shares_subnet && remote.within(address, prefix) ? index : 0;
  }
};

// Every address of every interface that is up. Throws Error.
[[nodiscard]] std::vector<Rail> list_rails();

// Those of `all` that `wanted` names, by interface name, shell pattern or subnet, the most
// promising first. An entry that starts with ^ or ! leaves out what it names. With none named,
// loopback is taken only where there is nothing else. Throws Error if an entry names nothing, or
// nothing is left.
[[nodiscard]] std::vector<Rail> select_rails(std::span<const Rail> all,
                                             std::span<const std::string> wanted);

}  // namespace roceway::fabric
