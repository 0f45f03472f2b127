// How a transport numbers its devices.
#pragma once

#include <cstddef>

#include "fabric/host.h"

namespace roceway::endpoint {

// The one engine, which serves all rails, comes first. The NICs follow.
inline constexpr std::size_t kEngineIndex = 0;
inline constexpr std::size_t kMaxDevices = 1 + fabric::kMostNics;

}  // namespace roceway::endpoint
