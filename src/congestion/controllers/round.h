// What one round trip has shown to a flow. Sizes are in full packets.
#pragma once

#include "base/time.h"

namespace roceway::congestion {

struct Round {
  Duration delay{};      // The least of the round's samples.
  Duration queue{};      // The part of `delay` above the path's least delay.
  double in_flight = 0;  // The most that was in flight.
  double lost = 0;
  bool marked = false;  // A packet was marked with ECN.

  // Whether the flow had enough to send to show anything about `window`.
  [[nodiscard]] bool fills(double window) const noexcept {
    return 1.5 * in_flight >= window || window < 3;
  }
};

}  // namespace roceway::congestion
