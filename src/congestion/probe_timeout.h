// How long a receiver puts an acknowledgement off, and a sender waits before it asks for one.
#pragma once

#include <algorithm>

#include "base/time.h"

namespace roceway::congestion {

// An acknowledgement that was not asked for waits this long for data to ride on, as in QUIC.
inline constexpr Duration kAckDelay = 25ms;

// A loss with no packet behind it is found only by a tail-loss probe. But silence mostly means that
// the peer has had nothing to say, or has not run, and a probe then only adds to its load. So the
// wait is a hundredth of the time since the path last lost a packet: a lossy path is repaired
// within round trips, and a healthy one is left alone.
class ProbeTimeout {
 public:
  void on_loss(Instant now) noexcept { last_loss_ = now; }

  // What a timeout is to allow beyond the round trip.
  [[nodiscard]] Duration slack(Instant now, Duration least) const noexcept {
    if (last_loss_ == kNever) return kLongest;
    return std::clamp<Duration>((now - last_loss_) / 100, least, kLongest);
  }

 private:
  static constexpr Duration kLongest = 2 * kAckDelay;

  Instant last_loss_ = kNever;
};

}  // namespace roceway::congestion
