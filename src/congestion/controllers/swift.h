// Swift's fabric window (Kumar et al., SIGCOMM 2020): additive increase while the delay is under a
// target, and a decrease in proportion to the excess.
#pragma once

#include "congestion/controllers/round.h"

namespace roceway::congestion {

// This class departs from the paper in three ways. Marks count as in DCTCP (RFC 8257). A loss takes
// only what stood in a queue, as in TCP Westwood, so a link that drops frames at random is not
// slowed. And on an empty path the window grows fast, until it limits nothing.
class Swift {
 public:
  // In packets. A window of this size counts as none.
  static constexpr double kOpen = 16'384;

  void on_round(const Round& round) noexcept;

  // The window in packets. A window of less than one is to be kept by pacing.
  [[nodiscard]] double window() const noexcept { return window_; }
  // The queue that the controller aims at, which is longer for a small window.
  [[nodiscard]] Duration target() const noexcept;

 private:
  // The part of `used` packets that the round's signals say is too much.
  [[nodiscard]] double excess(const Round& round, double used) noexcept;

  double window_ = kOpen;
  double marking_ = 0.5;  // DCTCP's alpha.
  Duration previous_queue_{};
  unsigned calm_ = 0;      // Rounds in a row with no sign of congestion.
  bool settling_ = false;  // The next round's news is of packets from before a deep cut.
};

}  // namespace roceway::congestion
