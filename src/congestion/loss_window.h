// How many packets a flow may have in flight, by additive increase and multiplicative decrease.
#pragma once

#include <algorithm>
#include <cstdint>

namespace roceway::congestion {

// The window starts wide open, so a flow that loses nothing is never slowed. Under go-back-N a loss
// costs all that was in flight behind it, so the window also keeps a lossy path from being filled
// with waste.
class LossWindow {
 public:
  LossWindow() = default;
  // The window grows by `increase` each round trip.
  LossWindow(std::uint32_t least, std::uint32_t increase) noexcept
      : least_{least}, increase_{increase} {}

  [[nodiscard]] std::uint32_t packets() const noexcept { return packets_; }

  void on_delivered(std::uint32_t packets) noexcept {
    if (packets_ == kMost) return;
    delivered_ += packets;
    if (delivered_ >= packets_) {
      delivered_ = 0;
      packets_ = std::min(kMost, packets_ + increase_);
    }
  }
  // Halves the window for a loss or a congestion notification, at most once a round trip. `limit`
  // is any other limit that the flow is under.
  void on_congestion(std::uint32_t limit = kMost) noexcept {
    packets_ = std::max(least_, std::min(packets_, limit) / 2);
    delivered_ = 0;
  }

 private:
  static constexpr std::uint32_t kMost = 2048;

  std::uint32_t least_ = 8;
  std::uint32_t increase_ = 4;
  std::uint32_t packets_ = kMost;
  std::uint32_t delivered_ = 0;  // Packets delivered since the window last changed.
};

}  // namespace roceway::congestion
