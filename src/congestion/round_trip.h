// The round-trip time of a path, smoothed as in RFC 6298.
#pragma once

#include <algorithm>
#include <chrono>

#include "base/time.h"

namespace roceway::congestion {

class RoundTrip {
 public:
  void on_sample(Duration sample) noexcept {
    // A peer that was not scheduled for a while says nothing about the path, and must not slow the
    // repair of losses for long. A path that really has become slower gets there in a few samples.
    sample = std::clamp<Duration>(sample, 0ns, 4 * bound());
    variation_ += (std::chrono::abs(smoothed_ - sample) - variation_) / 4;
    smoothed_ += (sample - smoothed_) / 8;
  }
  // What an answer that is sent at once rarely takes longer than.
  [[nodiscard]] Duration bound() const noexcept { return smoothed_ + 4 * variation_; }

 private:
  Duration smoothed_ = 100us;
  Duration variation_ = 50us;
};

}  // namespace roceway::congestion
