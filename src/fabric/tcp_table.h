// What this host's TCP connections show about its addresses.
#pragma once

#include <string>
#include <vector>

#include "base/ip_address.h"

namespace roceway::fabric {

struct TcpConnection {
  IpAddress local;
  IpAddress remote;
  bool operator==(const TcpConnection&) const = default;
};

// The established connections in the text of /proc/net/tcp or tcp6.
[[nodiscard]] std::vector<TcpConnection> parse_tcp_table(const std::string& text);
// The established connections of this network namespace.
[[nodiscard]] std::vector<TcpConnection> list_tcp_connections();

}  // namespace roceway::fabric
