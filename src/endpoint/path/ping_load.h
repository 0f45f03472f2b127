// Whether a rank is being pinged by so many peers that they should all slow down.
#pragma once

#include "base/time.h"

namespace roceway::endpoint {

// When a rail fails, thousands of peers validate their paths to one rank at once. Their pings would
// push each other, and the data, out of its queues.
class PingLoad {
 public:
  // Returns whether the pong is to ask for fewer pings.
  [[nodiscard]] bool on_ping(Instant now) noexcept {
    if (now >= period_end_) {
      period_end_ = now + kPeriod;
      count_ = 0;
    }
    if (++count_ > kMostInAPeriod) high_until_ = now + kMemory;
    return now < high_until_;
  }

 private:
  // To answer this many pings in a period takes about a twentieth of a core.
  static constexpr Duration kPeriod = 25ms;
  static constexpr unsigned kMostInAPeriod = 256;
  // Peers that have slowed down are not to speed up again at their next round.
  static constexpr Duration kMemory = 1s;

  Instant period_end_{};
  Instant high_until_{};
  unsigned count_ = 0;
};

}  // namespace roceway::endpoint
