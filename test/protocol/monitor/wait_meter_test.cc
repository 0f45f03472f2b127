// How waits are timed, and put down to peers.
#include "protocol/monitor/wait_meter.h"

#include <gtest/gtest.h>

#include <random>

#include "test/protocol/monitor/traffic.h"

namespace roceway::protocol {
namespace {

class Metered : public Traffic, private Clock, private Keeper::Client {
 protected:
  static constexpr Duration kPoll = 300ns;

  // Waits as the worker does, with a reading of the clock at every 32nd poll.
  void wait(Duration time, std::uint32_t rank, bool receiving = false) {
    const WaitMeter::Scope scope{meter};
    for (const Instant end = time_now + time; time_now < end;
         time_now += std::min(kPoll, end - time_now)) {
      if (!receiving) meter.on_idle_poll();
      if (++polls_ % 32 == 0 || receiving) meter.on_clock(time_now, receiving);
    }
    if (meter.is_timing()) meter.on_arrival(&peer(rank));
  }
  static double ratio(std::uint64_t measured, Duration truth) {
    return static_cast<double>(measured) / static_cast<double>(truth.count());
  }

  Instant time_now{1s};
  mutable unsigned readings = 0;
  statistics::WaitTimes times;
  Keeper lock{*this};
  WaitMeter meter{lock, *this, &times, &traffic, false, false};

 private:
  [[nodiscard]] Instant now() const noexcept override {
    ++readings;
    return time_now;
  }
  bool background_progress() noexcept override { return false; }
  void add_wakeups(Wakeups& /*wakeups*/) noexcept override {}

  unsigned polls_ = 0;
};

TEST_F(Metered, RareWaitsAreExactAndPutDownToTheirPeers) {
  for (int step = 0; step < 10; ++step) {
    time_now += 1ms;
    wait(900us, 1);
    time_now += 1ms;
    wait(10us, 2);
  }
  EXPECT_EQ(Duration{times.total.value()}, 9100us);
  EXPECT_EQ(Duration{times.brief.value()}, 600us);
  EXPECT_EQ(Duration{row(1).waited}, 9ms);
  EXPECT_EQ(Duration{row(2).waited}, 100us);
  EXPECT_EQ(times.current.value(), 0U);
}

TEST_F(Metered, FrequentWaitsAreEstimatedFromFewReadings) {
  std::mt19937 random{1};
  Duration of_first{};
  Duration of_second{};
  constexpr unsigned kRounds = 100'000;
  for (unsigned round = 0; round < kRounds; ++round) {
    const Duration first{300 + random() % 600};
    const Duration second{300 + random() % 3000};
    time_now += Duration{500 + random() % 1000};
    wait(first, 1);
    wait(second, 2);
    of_first += first;
    of_second += second;
  }
  EXPECT_NEAR(ratio(times.total.value(), of_first + of_second), 1, 0.08);
  EXPECT_NEAR(ratio(row(1).waited, of_first), 1, 0.15);
  EXPECT_NEAR(ratio(row(2).waited, of_second), 1, 0.15);
  EXPECT_LT(readings, kRounds / 10);
}

// At some 25 ns for a reading, the limit is a two-thousandth of the time.
TEST_F(Metered, APingPongWithinAHostReadsTheClockOnceInFortyMicroseconds) {
  const Instant start = time_now;
  for (int i = 0; i < 1'000'000; ++i, time_now += 31ns) wait(Duration{100 + i % 7}, 1);
  EXPECT_LT(readings, (time_now - start) / 40us);
}

TEST_F(Metered, ALongWaitAmongFrequentOnesIsNeitherMissedNorMultiplied) {
  for (int phase = 0; phase < 20; ++phase) {
    for (int i = 0; i < 1000 + phase; ++i) wait(600ns, 1);
    wait(5ms, 2);
  }
  EXPECT_NEAR(ratio(row(2).waited, 100ms), 1, 0.03);
}

TEST_F(Metered, AWaitIsBookedWhileItLastsAndNoLonger) {
  {
    const WaitMeter::Scope scope{meter};
    meter.on_idle_poll();
    meter.on_clock(time_now += 3s, false);
    EXPECT_EQ(Duration{times.current.value()}, 3s);
  }
  meter.on_idle_poll();
  meter.on_clock(time_now += 1s, false);
  EXPECT_EQ(Duration{times.total.value()}, 3s);
}

TEST_F(Metered, ATransferCountsThoughNoPollIsIdle) {
  wait(1ms, 1, true);
  EXPECT_EQ(Duration{times.receiving.value()}, 1ms - statistics::kBriefWait);
}

TEST_F(Metered, TestsAreAWaitOnlyIfNoWorkLiesBetweenThem) {
  for (int i = 0; i < 100; ++i) meter.on_test(time_now += 100us, false);
  for (int i = 0; i < 100; ++i) meter.on_test(time_now += 1us, true);
  EXPECT_EQ(times.total.value(), 0U);
  for (int i = 0; i < 100; ++i) meter.on_test(time_now += 1us, false);
  meter.on_arrival(&peer(4));
  EXPECT_EQ(Duration{row(4).waited}, 100us);
}

}  // namespace
}  // namespace roceway::protocol
