// A path's delay when its queues are empty.
#pragma once

#include <algorithm>

#include "base/time.h"

namespace roceway::congestion {

// The value is the least of ten to twenty seconds of samples, so that a longer route is learnt in
// the end.
class LeastDelay {
 public:
  void on_sample(Instant now, Duration sample) noexcept {
    if (now >= period_end_) {
      earlier_ = current_;
      current_ = sample;
      period_end_ = now + kPeriod;
    }
    current_ = std::min(current_, sample);
  }
  [[nodiscard]] Duration value() const noexcept { return std::min(earlier_, current_); }

 private:
  static constexpr Duration kPeriod = 10s;  // A sample counts in its own period and the next.

  Duration earlier_ = Duration::max();
  Duration current_ = Duration::max();
  Instant period_end_{};
};

}  // namespace roceway::congestion
