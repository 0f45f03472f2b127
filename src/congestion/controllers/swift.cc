#include "congestion/controllers/swift.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "congestion/controller.h"

namespace roceway::congestion {
namespace {

// The queue that bridges a host's pauses, and covers the jitter of the kernel's send path.
constexpr Duration kBaseTarget = 180us;
// Flow scaling. A small window means many flows, whose packets queue by chance alone. The longer
// target of a slower flow is also what makes shares converge.
constexpr Duration kScalingRange = 400us;
constexpr double kLeastWindow = 0.1;
constexpr double kUnscaledWindow = 100;
// The additive increase, in packets a round trip. A window of under four grows by a quarter, and
// under one by a quarter of a packet, since a whole packet from each of many flows would overflow a
// queue.
constexpr double kIncrease = 1;
constexpr double kBeta = 0.8;  // Under 1, so that a cut leaves the queue above empty.
constexpr double kDeepestCut = 0.5;
constexpr double kMarkGain = 1.0 / 16;
// Less loss than this, with no queue, is the link's and not congestion.
constexpr double kTolerableLoss = 1.0 / 16;
// Fewer packets than this show neither a rate of loss, nor how much the path would take.
constexpr double kSmallFlight = 16;
// After so many calm rounds, each further one adds a sixteenth more growth, up to three quarters.
constexpr unsigned kCalmRounds = 4;
constexpr unsigned kMostCalm = 16;

}  // namespace

Duration Swift::target() const noexcept {
  const auto crowding = [](double window) {
    return std::max(0.0, 1 / std::sqrt(window) - 1 / std::sqrt(kUnscaledWindow));
  };
  return kBaseTarget + std::chrono::duration_cast<Duration>(
                           kScalingRange * (crowding(window_) / crowding(kLeastWindow)));
}

void Swift::on_round(const Round& round) noexcept {
  if (std::exchange(settling_, false)) return;
  const bool filled = round.fills(window_);
  const double used = filled ? window_ : std::min(window_, std::max(round.in_flight, kSmallFlight));
  const double cut = excess(round, used);
  const bool calm = cut == 0 && round.lost == 0 && round.queue < kBaseTarget / 3;
  calm_ = calm ? std::min(calm_ + 1, kMostCalm) : 0;
  settling_ = cut > kDeepestCut / 2;
  if (cut > 0) window_ = std::max(kLeastWindow, used * (1 - cut));
  if (!filled || settling_ || round.queue >= target()) return;
  window_ += std::clamp(window_ / 4, kIncrease / 4, kIncrease);
  if (calm_ > kCalmRounds) window_ += window_ * (calm_ - kCalmRounds) / kMostCalm;
  window_ = std::min(window_, kOpen);
}

double Swift::excess(const Round& round, double used) noexcept {
  const auto part_of_delay = [&](Duration time) {
    return in_seconds(time) / in_seconds(round.delay);
  };
  // A queue counts only if it stands for two rounds, since a host may be preempted between reading
  // its clock and sending.
  const Duration standing = std::min(round.queue, std::exchange(previous_queue_, round.queue));
  marking_ += kMarkGain * ((round.marked ? 1 : 0) - marking_);

  double cut = round.marked ? marking_ / 2 : 0;
  if (standing > kBaseTarget) cut = std::max(cut, kBeta * part_of_delay(standing - target()));
  if (round.lost != 0) cut = std::max(cut, part_of_delay(round.queue));
  cut = std::min(cut, kDeepestCut);
  // What overflows a queue too short to be timed is taken away whole.
  const double loss = round.lost / std::max(used, kSmallFlight);
  return loss > kTolerableLoss ? std::max(cut, std::min(loss, 0.875)) : cut;
}

}  // namespace roceway::congestion
