// The accounts of waits and of traffic.
#include "protocol/wait_meter.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace roceway::protocol {
namespace {

class Metered : public testing::Test, private Clock, private Keeper::Ward {
 protected:
  static constexpr Duration kPoll = 300ns;

  Peer& peer(std::uint32_t rank) {
    while (peers_.size() <= rank)
      peers_.emplace_back(make_name(0, static_cast<std::uint32_t>(peers_.size())), host_);
    return peers_[rank];
  }
  // As the worker does it, with a reading of the clock at every 32nd poll.
  void wait(Duration time, std::uint32_t rank, bool receiving = false) {
    const WaitMeter::Scope scope{meter};
    for (const Instant end = time_now + time; time_now < end;
         time_now += std::min(kPoll, end - time_now)) {
      if (!receiving) meter.on_idle_poll();
      if (++polls_ % 32 == 0 || receiving) meter.on_clock(time_now, receiving);
    }
    if (meter.is_timing()) meter.on_arrival(&peer(rank));
  }
  [[nodiscard]] const TrafficLog::PeerRow* row(std::uint32_t rank) {
    for (const TrafficLog::PeerRow& each : traffic.rows()) {
      if (each.peer == &peer(rank)) return &each;
    }
    return nullptr;
  }
  static double ratio(const Counter& counter, Duration truth) {
    return static_cast<double>(counter.value()) / static_cast<double>(truth.count());
  }

  Instant time_now{1s};
  mutable unsigned readings = 0;
  statistics::WaitTimes times;
  TrafficLog traffic;
  Keeper lock{*this};
  WaitMeter meter{lock, *this, &times, &traffic, false};

 private:
  [[nodiscard]] Instant now() const noexcept override {
    ++readings;
    return time_now;
  }
  bool tend() noexcept override { return false; }
  void add_wakeups(Wakeups& /*wakeups*/) noexcept override {}

  std::string host_;
  std::deque<Peer> peers_;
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
  EXPECT_EQ(Duration{row(1)->waited.value()}, 9ms);
  EXPECT_EQ(Duration{row(2)->waited.value()}, 100us);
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
  EXPECT_NEAR(ratio(times.total, of_first + of_second), 1, 0.08);
  EXPECT_NEAR(ratio(row(1)->waited, of_first), 1, 0.15);
  EXPECT_NEAR(ratio(row(2)->waited, of_second), 1, 0.15);
  EXPECT_LT(readings, kRounds / 10);
}

TEST_F(Metered, ALongWaitAmongFrequentOnesIsNeitherMissedNorMultiplied) {
  for (int phase = 0; phase < 20; ++phase) {
    for (int i = 0; i < 1000 + phase; ++i) wait(600ns, 1);
    wait(5ms, 2);
  }
  EXPECT_NEAR(ratio(row(2)->waited, 100ms), 1, 0.03);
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
  for (int i = 0; i < 100; ++i) meter.on_glance(time_now += 100us, false);
  for (int i = 0; i < 100; ++i) meter.on_glance(time_now += 1us, true);
  EXPECT_EQ(times.total.value(), 0U);
  for (int i = 0; i < 100; ++i) meter.on_glance(time_now += 1us, false);
  meter.on_arrival(&peer(4));
  EXPECT_EQ(Duration{row(4)->waited.value()}, 100us);
}

TEST_F(Metered, HeavyPeersKeepTheirRowsAmongTenThousand) {
  constexpr std::array<std::uint32_t, 4> kHeavy{7, 7 + 256, 7 + 512, 9999};  // Three share a home.
  std::uint64_t bytes = 0;
  for (int round = 0; round < 5; ++round) {
    for (std::uint32_t rank = 0; rank < 10'000; ++rank) {
      const bool heavy = std::ranges::count(kHeavy, rank) != 0;
      bytes += heavy ? 1 << 20 : 8;
      traffic.on_output(TrafficLog::Kind::kSend, peer(rank), {}, heavy ? 1 << 20 : 8);
    }
  }
  for (const std::uint32_t rank : kHeavy) {
    ASSERT_NE(row(rank), nullptr) << rank;
    EXPECT_EQ(row(rank)->bytes.value(), 5U << 20);
  }
  EXPECT_EQ(traffic.bytes(), bytes);
  EXPECT_EQ(traffic.sizes()[3].value(), 5U * 9996);
  std::array<TrafficLog::Operation, TrafficLog::kLastOperations> room;
  const auto last = traffic.last_operations(room);
  ASSERT_EQ(last.size(), room.size());
  EXPECT_EQ(last.back().peer, &peer(9999));
}

}  // namespace
}  // namespace roceway::protocol
