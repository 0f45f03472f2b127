// CUBIC's window (RFC 9438), the default of Linux's TCP, advanced once a round trip.
#pragma once

#include "congestion/controllers/round.h"

namespace roceway::congestion {

class Cubic {
 public:
  // The window begins with slow start.
  void on_round(Instant now, const Round& round) noexcept;

  // In packets.
  [[nodiscard]] double window() const noexcept { return window_; }

 private:
  static constexpr double kInitialWindow = 10;

  double window_ = kInitialWindow;
  double plateau_ = 0;  // W_max. It is 0 in slow start.
  double reno_ = 0;     // W_est.
  Instant plateau_at_{};
  bool recovering_ = false;  // The next round's losses are of packets from before the cut.
};

}  // namespace roceway::congestion
