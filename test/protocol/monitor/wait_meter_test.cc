// The accounts of waits and of traffic.
#include "protocol/monitor/wait_meter.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace roceway::protocol {
namespace {

class Metered : public testing::Test, private Clock, private Keeper::Client {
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
  [[nodiscard]] TrafficLog::PeerTotals row(std::uint32_t rank) {
    for (const TrafficLog::PeerTotals& each : traffic.totals().peers) {
      if (each.peer == &peer(rank)) return each;
    }
    return {};
  }
  static double ratio(std::uint64_t measured, Duration truth) {
    return static_cast<double>(measured) / static_cast<double>(truth.count());
  }

  Instant time_now{1s};
  mutable unsigned readings = 0;
  statistics::WaitTimes times;
  TrafficLog traffic;
  Keeper lock{*this};
  WaitMeter meter{lock, *this, &times, &traffic, false, false};

 private:
  [[nodiscard]] Instant now() const noexcept override {
    ++readings;
    return time_now;
  }
  bool background_progress() noexcept override { return false; }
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

// At some 25 ns for a reading, that is a two-thousandth of the time.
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
  for (const std::uint32_t rank : kHeavy) EXPECT_EQ(row(rank).bytes, 5U << 20) << rank;
  EXPECT_EQ(traffic.totals().bytes, bytes);
  EXPECT_EQ(traffic.totals().sizes[3], 5U * 9996);
  ASSERT_EQ(traffic.last_operations().size(), TrafficLog::kLastOperations);
  EXPECT_EQ(traffic.last_operations().front().peer, &peer(9999));
}

TEST_F(Metered, EqualOperationsAreEachCountedAndListed) {
  using Kind = TrafficLog::Kind;
  const auto fields = [](const TrafficLog::Operation& one) {
    return std::tuple{one.kind, one.peer, one.context, one.tag, one.bytes};
  };
  EXPECT_TRUE(traffic.last_operations().empty());
  std::mt19937 random{1};
  std::vector<TrafficLog::Operation> all;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  TrafficLog::Operation next{.peer = &peer(0)};
  for (int step = 0; step < 2000; ++step) {
    // Half repeat the last, and the others differ from it in one field.
    const auto field = random() % 10;
    if (field == 0) next.kind = next.kind == Kind::kSend ? Kind::kAccumulate : Kind::kSend;
    if (field == 1) next.peer = &peer(next.peer == &peer(0) ? 1 : 0);
    if (field == 2) next.context = ~next.context;
    if (field == 3) next.tag = ~next.tag;
    if (field == 4) next.bytes ^= 8;
    traffic.on_output(next.kind, *next.peer, {next.context, 0, next.tag}, next.bytes);
    all.push_back(next);
    messages += next.peer == &peer(1) ? 1 : 0;
    bytes += next.bytes;
    ASSERT_EQ(row(1).messages, messages);
    ASSERT_EQ(traffic.totals().bytes, bytes);
    ASSERT_EQ(traffic.totals().sizes[3], bytes / 8);
    const std::vector<TrafficLog::Operation> last = traffic.last_operations();
    ASSERT_EQ(last.size(), std::min(all.size(), TrafficLog::kLastOperations));
    for (std::size_t i = 0; i < last.size(); ++i)
      ASSERT_EQ(fields(last[i]), fields(all.rbegin()[i]));
  }
}

}  // namespace
}  // namespace roceway::protocol
