// The size from which a rendezvous beats an eager send in parts, for one peer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/time.h"

namespace roceway::protocol {

// Sending eagerly saves the round trip of a rendezvous, and costs a copy more at each end. So it
// pays until the copies take as long as that, or until the saving is lost in the transfer's own
// time. Both come from the rendezvous that have been timed, by the best of them: a pause at either
// end only ever makes one worse.
class Crossover {
 public:
  // `whole` is from the header to the answer. Of that, the receiver took `reading` for `size`
  // bytes.
  void on_rendezvous(Duration whole, Duration reading, std::size_t size) noexcept {
    const Duration trip = std::clamp<Duration>(whole - reading, 1ns, 1s);
    round_trip_ = std::min(round_trip_, static_cast<std::uint32_t>(trip.count()));
    // The read has a round trip of its own.
    const Duration moving = std::max({reading - Duration{round_trip_}, reading / 2, 1ns});
    const std::uint64_t rate = size * std::uint64_t{kPerMicrosecond} / moving.count();
    rate_ = static_cast<std::uint16_t>(std::clamp<std::uint64_t>(rate, rate_, UINT16_MAX));
    if (samples_ < kEnoughSamples) ++samples_;
  }

  // 0 until it is known.
  [[nodiscard]] std::size_t size() const noexcept {
    if (samples_ < kEnoughSamples) return 0;
    return std::uint64_t{round_trip_} * std::min(kCopyRate, kWorthwhile * rate_) / kPerMicrosecond;
  }

  // Now and then a message that could go in parts does not, or a bad start would never be mended.
  [[nodiscard]] bool wants_sample() noexcept { return ++sent_ % kSampleEvery == 0; }

 private:
  static constexpr std::uint8_t kSampleEvery = 64;
  static constexpr std::uint8_t kEnoughSamples = 4;
  static constexpr std::uint32_t kPerMicrosecond = 1000;
  // Bytes a microsecond. The two ends copy side by side, and in their caches.
  static constexpr std::uint32_t kCopyRate = 40'000;
  static constexpr std::uint32_t kWorthwhile = 8;  // Round trips that a transfer may take.

  std::uint32_t round_trip_ = UINT32_MAX;  // Nanoseconds.
  std::uint16_t rate_ = 0;                 // Bytes a microsecond.
  std::uint8_t samples_ = 0;
  std::uint8_t sent_ = 0;
};

}  // namespace roceway::protocol
