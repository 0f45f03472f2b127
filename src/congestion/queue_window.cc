#include "congestion/queue_window.h"

#include <algorithm>
#include <utility>

namespace roceway::congestion {
namespace {

// The queue that flows may keep together, beside about two packets for each. It bridges a host's
// pauses.
constexpr Duration kTarget = 150us;
// What the kernel's send path adds to a sample now and then.
constexpr Duration kNoise = 30us;
// Less loss than this, with no queue, is the link's and not congestion.
constexpr double kTolerableLoss = 1.0 / 16;
constexpr unsigned kCompetingRounds = 32;
constexpr double kLargest = 64 << 20;

}  // namespace

void QueueWindow::on_sent(Instant /*now*/, std::size_t /*bytes*/, std::size_t in_flight) noexcept {
  round_.most_in_flight = std::max(round_.most_in_flight, in_flight);
}

void QueueWindow::on_sample(Instant now, const Sample& sample) noexcept {
  if (sample.in_fabric) {
    path_.on_sample(now, *sample.in_fabric);
    round_.least = std::min(round_.least, *sample.in_fabric);
  }
  if (sample.sent < round_.start) return;
  if (!std::exchange(settling_, false)) end_round(std::max<Duration>(now - sample.sent, 1us));
  round_ = {.start = now};
}

void QueueWindow::end_round(Duration round_trip) noexcept {
  const bool timed = round_.least != Duration::max();
  const Duration queue = timed ? std::max(round_.least - path_.value() - kNoise, 0ns) : 0ns;
  const auto in_flight = static_cast<double>(round_.most_in_flight);
  double window = std::min(static_cast<double>(window_), kLargest);
  const bool limited = 1.5 * in_flight >= window || window < 3 * packet_;
  // A flow that had little to send has not shown that more would be too much.
  const double used = limited ? window : std::min(window, std::max(in_flight, 16 * packet_));
  const double cut = excess(used, queue, round_trip);

  calm_ = cut > 0 || queue > kTarget / 4 || round_.lost != 0 ? 0 : std::min(calm_ + 1, 16U);
  if (cut > 0) window = used * (1 - cut);
  settling_ = cut > 0.25;
  // The same step for all flows, against cuts in proportion, is what makes their shares equal.
  if (limited && !settling_) {
    window += std::min(packet_, std::max(window, packet_) / 4);
    if (calm_ > 4) window += window * (calm_ - 4) / 16;
  }
  window = std::max(window, packet_ / 8);
  window_ = window < kLargest ? static_cast<std::size_t>(window) : kOpenWindow;
  const Duration spacing = std::clamp<Duration>(timed ? round_.least : round_trip, 10us, 5ms);
  rate_ = window < packet_ ? window / in_seconds(spacing) : kLineRate;
}

double QueueWindow::excess(double used, Duration queue, Duration round_trip) noexcept {
  const auto part_of_flight = [&](Duration time) {
    return in_seconds(time) / in_seconds(round_trip);
  };
  // It takes two rounds, since a host may be preempted between reading its clock and sending.
  const Duration standing = std::min(queue, std::exchange(previous_queue_, queue));
  yielding_ = standing > kTarget && used <= 4 * packet_ ? yielding_ + 1 : 0;
  // A queue that overflows though we have long all but left it is filled by a flow that heeds only
  // loss, as most of TCP's do. Giving way to that would get us nothing.
  if (standing > kTarget && round_.lost != 0 &&
      (competing_ != 0 || yielding_ >= kCompetingRounds)) {
    competing_ = kCompetingRounds;
  } else if (competing_ != 0) {
    competing_ = queue < kTarget / 2 ? 0 : competing_ - 1;
  }
  marking_ += ((round_.marked ? 1 : 0) - marking_) / 16;

  double cut = round_.marked ? marking_ / 2 : 0;
  if (competing_ == 0)
    cut = std::max(cut, (part_of_flight(standing - kTarget) - packet_ / 2 / used) / 2);
  if (round_.lost != 0) cut = std::max(cut, part_of_flight(queue));
  cut = std::min(cut, 0.5);
  const double loss = static_cast<double>(round_.lost) / std::max(used, 16 * packet_);
  return loss > kTolerableLoss ? std::max(cut, std::min(loss, 0.875)) : cut;
}

}  // namespace roceway::congestion
