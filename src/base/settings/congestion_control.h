// The choice of congestion controller.
#pragma once

#include <cstdint>

namespace roceway {

enum class CongestionControl : std::uint8_t { kAuto, kDcqcn, kTimely, kOff };

}  // namespace roceway
