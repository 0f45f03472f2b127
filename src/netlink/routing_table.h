// The kernel's routes, as far as they tell by which interfaces an address is served.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/ip_address.h"

namespace roceway::netlink {

// One next hop of a unicast route.
struct NextHop {
  bool v4 = true;
  std::optional<IpAddress> source{};  // The route's preferred source address.
  bool has_gateway = false;
  bool is_default = false;  // It belongs to the main table's default route.
  unsigned interface = 0;
  std::uint32_t mtu = 0;  // The route's own MTU, or 0 if the interface's applies.
};

// The next hops of all routing tables. Empty if the kernel does not tell.
[[nodiscard]] std::vector<NextHop> list_next_hops();

// The index of the interface by which the kernel sends from `source` to `remote`, if it has a
// route.
[[nodiscard]] std::optional<unsigned> outgoing_interface(const IpAddress& source,
                                                         const IpAddress& remote);

// The next hops by which packets from `address` leave, where it is on an interface that has no
// cable: the hops of the routes that prefer it as their source, or else all that have a gateway.
[[nodiscard]] std::vector<NextHop> next_hops_from(const IpAddress& address,
                                                  std::span<const NextHop> all);

}  // namespace roceway::netlink
