#include "congestion/controllers/timely.h"

#include <algorithm>
#include <utility>

namespace roceway::congestion {
namespace {

// The two thresholds are counted from the path's least round trip.
constexpr Duration kLow = 50us;
constexpr Duration kHigh = 250us;
// Stands for the least round trip on paths that are shorter than a host can time well.
constexpr Duration kShortestPath = 150us;
constexpr double kWeight = 0.5;  // The weight of a new difference in the moving average.
constexpr double kBeta = 0.8;
constexpr double kIncrease = megabits(40);
constexpr unsigned kHyperAfter = 5;
constexpr double kLeastRate = megabits(10);

}  // namespace

void Timely::on_sample(Instant now, const Sample& sample) noexcept {
  if (!sample.in_fabric) return;
  least_.on_sample(now, *sample.in_fabric);
  const Duration path = std::max(least_.value(), kShortestPath);
  // Only a packet that went at the present rate tells what that rate does.
  if (sample.sent < updated_ || now - updated_ < path) return;
  updated_ = now;
  const Duration queue = *sample.in_fabric - least_.value();
  difference_ += kWeight * (in_seconds(queue - previous_) - difference_);
  previous_ = queue;
  const double gradient = difference_ / in_seconds(path);

  double cut = 0;
  if (queue > kHigh) {
    cut = kBeta * (1 - in_seconds(kHigh) / in_seconds(queue));
  } else if (queue >= kLow) {
    // A queue that is full has no gradient, and may be too short to reach the upper threshold.
    cut = lost_ ? 0.25 : kBeta * gradient;
  }
  lost_ = false;
  const auto in_flight = static_cast<double>(std::exchange(in_flight_, 0));
  if (cut > 0) {
    increases_ = 0;
    // A rate far above what the flow has reached would take many cuts to have any effect.
    if (queue > kHigh) rate_ = std::min(rate_, 2 * in_flight / in_seconds(*sample.in_fabric));
    rate_ = std::max(kLeastRate, rate_ * (1 - std::min(cut, 0.5)));
  } else {
    increases_ = queue < kLow ? std::min(increases_ + 1, kHyperAfter + 1) : 0;
    rate_ = std::min(kLineRate, rate_ + kIncrease * (increases_ > kHyperAfter ? kHyperAfter : 1));
  }
}

}  // namespace roceway::congestion
