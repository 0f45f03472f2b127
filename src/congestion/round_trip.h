// The round-trip time of a path, smoothed as in RFC 6298.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "base/time.h"

namespace roceway::congestion {

class RoundTrip {
 public:
  void on_sample(Duration sample) noexcept {
    // A peer that was not scheduled for a while says nothing about the path, and must not slow the
    // repair of losses for long. A path that really has become slower gets there in a few samples.
    const Short time =
        std::clamp<Duration>(sample, 0ns, std::min<Duration>(4 * bound(), kLongestSample));
    variation_ += (std::chrono::abs(smoothed_ - time) - variation_) / 4;
    smoothed_ += (time - smoothed_) / 8;
  }
  // What an answer that is sent at once rarely takes longer than.
  [[nodiscard]] Duration bound() const noexcept { return smoothed_ + 4 * Duration{variation_}; }

 private:
  using Short = std::chrono::duration<std::int32_t, std::nano>;  // Every peer keeps two of these.

  // The longest whole time in seconds that fits a Short.
  static constexpr Duration kLongestSample = 2s;
  static constexpr Short kBeforeAnySample = 100us;

  Short smoothed_ = kBeforeAnySample;
  Short variation_ = kBeforeAnySample / 2;
};

}  // namespace roceway::congestion
