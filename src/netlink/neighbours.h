// The kernel's tables of link addresses: ARP and its counterpart in IPv6.
#pragma once

#include <cstdint>
#include <optional>

#include "base/ip_address.h"

namespace roceway::netlink {

struct TableUse {
  std::uint64_t used = 0;
  std::uint64_t most = 0;
};

// `family` is AF_INET or AF_INET6. All network namespaces share the table.
[[nodiscard]] std::optional<TableUse> neighbour_table(int family);

// Whether the host with `address` has lately answered on the link, whatever its firewall says.
[[nodiscard]] bool neighbour_answers(const IpAddress& address);

}  // namespace roceway::netlink
