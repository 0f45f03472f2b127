#include "congestion/controllers/cubic.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "congestion/controller.h"

namespace roceway::congestion {
namespace {

// All of these constants are those of RFC 9438.
constexpr double kC = 0.4;  // Packets a second cubed.
constexpr double kRetained = 0.7;
// The increase at which a flow that retains so much gets as much as Reno does.
constexpr double kRenoIncrease = 3 * (1 - kRetained) / (1 + kRetained);
constexpr double kSmallestWindow = 2;

}  // namespace

void Cubic::on_round(Instant now, const Round& round) noexcept {
  const bool recovering = std::exchange(recovering_, false);
  if ((round.lost != 0 || round.marked) && !recovering) {
    plateau_ = window_;
    window_ = reno_ = std::max(kSmallestWindow, window_ * kRetained);
    const std::chrono::duration<double> climb{std::cbrt((plateau_ - window_) / kC)};
    plateau_at_ = now + std::chrono::duration_cast<Duration>(climb);
    recovering_ = true;
    return;
  }
  if (!round.fills(window_)) return;
  if (plateau_ == 0) {
    window_ *= 2;
    return;
  }
  reno_ += reno_ < plateau_ ? kRenoIncrease : 1;
  const double time = in_seconds(now + round.delay - plateau_at_);
  window_ = std::max(reno_, std::clamp(kC * time * time * time + plateau_, window_, 1.5 * window_));
}

}  // namespace roceway::congestion
