// Decides when a stalled lane's own flow is to blame, and whether new lanes must be verified. No
// I/O is done here.
#pragma once

#include <algorithm>
#include <utility>

#include "endpoint/liveness/silence.h"
#include "endpoint/rc/lane.h"

namespace roceway::endpoint {

class SilentFlows {
 public:
  void on_large_transfer(std::size_t size) noexcept {
    largest_transfer_ = std::max(largest_transfer_, size);
  }
  // Whether `lane` has stalled for so long, while its path answered, that its flow is taken for
  // dead.
  [[nodiscard]] bool is_silent(Instant now, const Lane& lane) const noexcept {
    // The first lane on an engine's path shares the flows of the pings.
    if (lane.slot == 0 && !lane.on_nic()) return false;
    const unsigned doublings = now < last_silence_ + kForgottenAfter ? silences_ : 0;
    const auto ticks =
        static_cast<Duration::rep>((1 + largest_transfer_ / kBytesPerTick) << doublings);
    return lane.stall.time() >= ticks * SilenceClassifier::kTick;
  }
  // This end has replaced lanes because is_silent() said so.
  void on_lanes_replaced(Instant now) noexcept {
    if (now >= std::exchange(last_silence_, now) + kForgottenAfter) silences_ = 0;
    silences_ = std::min<std::uint8_t>(silences_ + 1, kMostSilences);
    note_dead_flow();
  }

  // Once either end has found a flow dead, a NIC's new lanes are verified before they are used.
  void note_dead_flow() noexcept { any_dead_ = true; }
  [[nodiscard]] bool any_dead() const noexcept { return any_dead_; }

  void on_lane_ready() noexcept { failed_verifications_ = 0; }
  // Returns whether so many verifications have failed in a row that no flow is likely to work.
  [[nodiscard]] bool on_verification_failed() noexcept {
    if (++failed_verifications_ < kMostFailedVerifications) return false;
    failed_verifications_ = 0;
    return true;
  }

 private:
  // A transfer shows no progress until it ends, so it is given one tick for every so many bytes,
  // which is 0.7 Gb/s.
  static constexpr std::size_t kBytesPerTick = std::size_t{8} << 20;
  static constexpr std::uint8_t kMostSilences = 10;
  static constexpr Duration kForgottenAfter = 1min;
  // With one of two routes dead, so many verifications fail in a row once in a hundred million
  // times.
  static constexpr std::uint8_t kMostFailedVerifications = 64;

  std::size_t largest_transfer_ = 0;
  Instant last_silence_{};
  std::uint8_t silences_ = 0;  // Each silence doubles the time until the next flow is blamed.
  std::uint8_t failed_verifications_ = 0;
  bool any_dead_ = false;
};

}  // namespace roceway::endpoint
