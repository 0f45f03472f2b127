// The ways by which a peer might be reached.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "device/work.h"
#include "endpoint/address.h"
#include "fabric/host.h"

namespace roceway::endpoint {

struct Route {
  device::Path path;
  std::uint32_t mtu = 0;  // The smaller of both ends'.
  std::uint8_t rail = 0;  // Our NIC, where both ends have one. Else the engines talk.
  device::RoceVersion version = device::RoceVersion::kV2;
};

// Those worth a probe, the most promising first.
[[nodiscard]] std::vector<Route> candidate_routes(const fabric::Host& host, const Address& peer);

// "e0 (10.0.0.1 to 10.0.0.2:24791)", or "e0 (10.0.0.1 to 10.0.0.2; mlx5_0 port 1, GID 3, RoCE v2)".
[[nodiscard]] std::string describe(const fabric::Host& host, const Route& route);

}  // namespace roceway::endpoint
