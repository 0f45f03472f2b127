// Time for stations on a real network.
#pragma once

#include <functional>

#include "test/device/station.h"

namespace roceway::test {

class RealClock final : public Clock {
 public:
  [[nodiscard]] Instant now() const noexcept override { return std::chrono::steady_clock::now(); }
};

inline const RealClock kRealClock;

// Polls both stations. Returns whether `done` came true within `limit`.
inline bool poll_until(Station& a, Station& b, const std::function<bool()>& done, Duration limit) {
  for (const Instant end = kRealClock.now() + limit; !done();) {
    // Time during which this thread did not run must not count as the devices' failure.
    const bool late = kRealClock.now() >= end;
    a.poll(kRealClock.now());
    b.poll(kRealClock.now());
    if (late) return done();
  }
  return true;
}

}  // namespace roceway::test
