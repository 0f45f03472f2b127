// The HTTP server of `roceway stat --listen`.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/ip_address.h"

namespace roceway::cli {

inline constexpr std::uint16_t kMetricsPort = 9791;

// "9791", ":9791", "localhost:9791", "10.1.0.5", "[::]:9791". The address is loopback if none is
// given.
[[nodiscard]] std::optional<SocketAddress> parse_listen_address(const std::string& text);

// Serves what `metrics` gives at /metrics, until SIGINT or SIGTERM. Throws Error.
void serve_metrics(const SocketAddress& address, const std::function<std::string()>& metrics);

}  // namespace roceway::cli
