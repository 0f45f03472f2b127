#include "congestion/controllers/dcqcn.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace roceway::congestion {
namespace {

constexpr double kGain = 1.0 / 256;
constexpr Duration kAlphaPeriod = 55us;
constexpr Duration kRatePeriod = 300us;
constexpr std::size_t kByteCounter = std::size_t{1} << 20;
constexpr unsigned kFastRecoverySteps = 5;
constexpr double kAdditiveIncrease = megabits(30);
constexpr double kHyperIncrease = megabits(250);
constexpr double kLeastRate = megabits(10);
// Losing so many bytes between two sends is more than a link does by chance.
constexpr std::size_t kHeavyLoss = 12 << 10;
// A flow that has heard nothing for this long starts afresh.
constexpr Duration kForgotten = 200ms;

}  // namespace

void Dcqcn::on_sent(Instant now, std::size_t bytes, std::size_t /*in_flight*/) noexcept {
  if (std::exchange(lost_, 0) >= kHeavyLoss) {
    on_notification(now);
    rate_ = target_ = std::max(kLeastRate, rate_ / 2);
  }
  if (rate_ >= kLineRate) return;
  run_timer(now);
  for (bytes_ += bytes; bytes_ >= kByteCounter; bytes_ -= kByteCounter) {
    ++byte_steps_;
    increase();
  }
}

void Dcqcn::on_notification(Instant now) noexcept {
  // A NIC may notify more often than the gains are meant for.
  if (now - notified_ < kNotificationInterval / 2) return;
  run_timer(now);
  if (now - notified_ < kForgotten) {
    alpha_ *= std::pow(1 - kGain, static_cast<double>((now - notified_) / kAlphaPeriod));
  }
  alpha_ = (1 - kGain) * alpha_ + kGain;
  target_ = rate_;
  rate_ = std::max(kLeastRate, rate_ * (1 - alpha_ / 2));
  notified_ = now;
  next_step_ = now + kRatePeriod;
  bytes_ = timer_steps_ = byte_steps_ = 0;
}

void Dcqcn::run_timer(Instant now) noexcept {
  if (now - notified_ >= kForgotten) {
    rate_ = target_ = kLineRate;
    alpha_ = 1;
  }
  for (; next_step_ <= now && rate_ < kLineRate; next_step_ += kRatePeriod) {
    ++timer_steps_;
    increase();
  }
}

void Dcqcn::increase() noexcept {
  const auto [fewer, more] = std::minmax(timer_steps_, byte_steps_);
  if (fewer >= kFastRecoverySteps) {
    target_ += kHyperIncrease * (fewer - kFastRecoverySteps + 1);
  } else if (more >= kFastRecoverySteps) {
    target_ += kAdditiveIncrease;
  }
  rate_ = std::min(kLineRate, (rate_ + target_) / 2);
}

}  // namespace roceway::congestion
