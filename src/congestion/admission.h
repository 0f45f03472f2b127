// How many bytes of reads a receiver lets all its senders have on their way.
#pragma once

#include <algorithm>
#include <cstdint>

#include "congestion/controller.h"
#include "congestion/least_delay.h"

namespace roceway::congestion {

// No more than the budget can stand in the switch's port to the receiver. The budget is what the
// receiver's link carries in a round trip and a little more, by the best rate of late: a pause at
// either end, which only ever lowers a sample, does not shrink it. The class needs nothing of the
// device but completions.
class Admission {
 public:
  static constexpr std::size_t kLeast = std::size_t{128} << 10;

  // What is noted when a read starts.
  struct Sample {
    Instant started{};
    std::uint64_t delivered = 0;
    Duration asking{};  // How long it took to ask for what will be delivered up to this read.
  };

  explicit Admission(std::size_t most) noexcept : most_{most} {}

  // One sender cannot outrun a link like its own, and so may get further ahead than several.
  [[nodiscard]] std::size_t budget(bool several) const noexcept {
    const double rate = std::max(rate_, earlier_rate_);
    const double bytes =
        rate * (in_seconds(path_.value()) + in_seconds(several ? kQueueOfSeveral : kQueueOfOne));
    return std::min(most_, std::max(kLeast, static_cast<std::size_t>(std::min(bytes, 1e12))));
  }

  // `idle` says that no read is in flight.
  [[nodiscard]] Sample on_start(Instant now, bool idle) noexcept {
    if (idle) last_started_ = now;
    return {now, delivered_, now - last_started_};
  }
  void on_done(Instant now, const Sample& sample, std::size_t bytes) noexcept {
    const Duration took = std::max<Duration>(now - sample.started, kShortestRead);
    path_.on_sample(now, took);
    if (now >= period_end_) {
      earlier_rate_ = rate_;
      rate_ = 0;
      period_end_ = now + kRatePeriod;
    }
    delivered_ += bytes;
    last_started_ = sample.started;
    // After a pause, completions are seen faster than the link can have brought them.
    const double seconds = in_seconds(std::max(took, sample.asking));
    rate_ = std::max(rate_, static_cast<double>(delivered_ - sample.delivered) / seconds);
  }

 private:
  // The queue that the budget allows beyond the round trip, with several senders and with one.
  static constexpr Duration kQueueOfSeveral = 200us;
  static constexpr Duration kQueueOfOne = 4ms;
  // The rate is the best of this period and the one before.
  static constexpr Duration kRatePeriod = 1s;
  static constexpr Duration kShortestRead = 1us;  // A rate is divided by a read's time.

  std::size_t most_;
  std::uint64_t delivered_ = 0;
  Instant last_started_{};  // When the read that ended last had started.
  LeastDelay path_;
  double rate_ = 0;  // The best rate of this period, in bytes a second.
  double earlier_rate_ = 0;
  Instant period_end_{};
};

}  // namespace roceway::congestion
