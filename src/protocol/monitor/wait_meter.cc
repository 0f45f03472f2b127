#include "protocol/monitor/wait_meter.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace roceway::protocol {
namespace {

using statistics::kBriefWait;

// One wait is timed in about this interval. That costs about a thousandth of the interval.
constexpr Duration kSampleInterval = 100us;
// After this long without a sample, waits have become rare, and the next one is timed.
constexpr Duration kLongestSampleGap = 4 * kSampleInterval;
// How much time that is not accounted for may be carried from one sample to the next.
constexpr Duration kMostUnbooked = 20 * kSampleInterval;
constexpr Duration::rep kMostSkippedOnAverage = 1024;
// A program that does less than this between two tests has nothing better to do.
constexpr Duration kLongestSpin = 5us;

}  // namespace

void WaitMeter::begin() noexcept {
  is_sample_ = skipped_ >= to_skip_;
  if (!is_sample_) {
    ++skipped_;
    static_cast<void>(change(State::kEntered, State::kSkipped));
  } else if (change(State::kEntered, State::kTimed)) {
    began_ = booked_until_ = clock_.now();
    receiving_ = false;
    last_peer_ = nullptr;
  }
}

void WaitMeter::tick(Instant now, bool receiving) noexcept {
  on_idle_poll();  // During a transfer no poll may be idle.
  if (state() == State::kSkipped && change(State::kSkipped, State::kNoticed)) {
    began_ = now;
    if (now - last_sample_ > kLongestSampleGap) to_skip_ = 0;
  } else if (state() == State::kNoticed && now - began_ > kBriefWait &&
             change(State::kNoticed, State::kTimed)) {
    booked_until_ = began_ + kBriefWait;  // The sample stands for the wait's first kBriefWait.
    last_peer_ = nullptr;
  }
  receiving_ |= receiving;
  if (is_timing()) advance(now);
  receiving_ = receiving;
}

void WaitMeter::advance(Instant now) noexcept {
  if (now <= booked_until_) return;
  const Instant brief_end = std::clamp(began_ + kBriefWait, booked_until_, now);
  book(brief_end - booked_until_, &times_.brief);
  book(now - brief_end, receiving_ ? &times_.receiving : nullptr);
  booked_until_ = now;
  times_.current.set((now - began_).count());
}

void WaitMeter::finish() noexcept {
  const std::lock_guard locked{lock_};
  if (!change(State::kTimed, State::kOutside)) return;
  const Instant now = clock_.now();
  advance(now);
  if (std::exchange(is_sample_, false)) end_sample(now);
  attribute();
}

void WaitMeter::end_sample(Instant now) noexcept {
  const Duration span = std::max(now - last_sample_, 1ns);
  // The waits that were skipped cannot have taken more than the time that is not accounted for.
  // That is summed over many samples, or only those that are too low would count in full.
  unbooked_ += span;
  const Duration others = std::min(now - began_, kBriefWait) * skipped_;
  book(std::min(others, std::max(unbooked_, 0ns)), &times_.brief);
  unbooked_ = std::min(unbooked_, kMostUnbooked);
  // The clock's low bits keep the sample from falling in step with the program.
  const auto mean = std::min((skipped_ + 1) * kSampleInterval / span, kMostSkippedOnAverage);
  to_skip_ = times_all_ ? 0 : now.time_since_epoch().count() % (2 * mean + 1);
  skipped_ = 0;
  last_sample_ = now;
}

void WaitMeter::on_test(Instant now, bool posted) noexcept {
  const Duration gap = now - std::exchange(last_test_, now);
  if (posted || gap > kLongestSpin || state() != State::kOutside) return;
  book(gap, unattributed_ < kBriefWait ? &times_.brief : nullptr);
}

void WaitMeter::on_arrival(const Peer* peer) noexcept {
  last_peer_ = peer;
  if (state() == State::kOutside) attribute();
}

void WaitMeter::on_step(const Peer* peer) noexcept {
  last_peer_ = peer;
  attribute();
}

void WaitMeter::book(Duration time, Counter* part) noexcept {
  times_.total += time.count();
  if (part != nullptr) *part += time.count();
  unbooked_ -= time;
  unattributed_ += time;
}

void WaitMeter::attribute() noexcept {
  if (traffic_ != nullptr && last_peer_ != nullptr && unattributed_ != 0ns) {
    traffic_->on_waited(*last_peer_, unattributed_);
  }
  last_peer_ = nullptr;
  unattributed_ = {};
  times_.current.set(0);
}

}  // namespace roceway::protocol
