// Eager messages that are larger than one active message, and the size up to which they pay.
#include <gtest/gtest.h>

#include "test/protocol/cluster.h"

namespace roceway::protocol {
namespace {

using sim::Data;
using sim::pattern;

constexpr std::size_t kSize = 100'000;

Crossover after_timing(Duration round_trip, Duration moving, std::size_t size) {
  Crossover crossover;
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(crossover.size(), 0U);
    crossover.on_rendezvous(2 * round_trip + moving, round_trip + moving, size);
  }
  return crossover;
}

TEST(Crossover, IsWhatCanBeCopiedInARoundTripOfAFastPath) {
  EXPECT_EQ(after_timing(4us, 100us, 1'000'000).size(), 160'000U);
}

TEST(Crossover, IsWhatASlowPathMovesInEightRoundTrips) {
  EXPECT_EQ(after_timing(100us, 8ms, 1'000'000).size(), 100'000U);
}

TEST(Crossover, IsNotMovedByAPauseAtEitherEnd) {
  Crossover crossover = after_timing(100us, 8ms, 1'000'000);
  crossover.on_rendezvous(1h, 8100us, 1'000'000);
  crossover.on_rendezvous(900ms + 100us, 900ms, 1'000'000);
  EXPECT_EQ(crossover.size(), 100'000U);
}

// Two ranks, of which the first has timed its path to the second.
struct TimedPair : Cluster {
  explicit TimedPair(const sim::NetworkOptions& options = {}, const Settings& settings = {})
      : Cluster{2, options, settings} {
    for (int i = 0; i < 8; ++i) {
      to.receive(&from, 0, 2'000'000);
      from.send(to, 0, Data(2'000'000));
      EXPECT_TRUE(wait_all());
    }
    EXPECT_EQ(eager(), 0U);
  }
  [[nodiscard]] std::uint64_t eager() const { return from.count(&Counters::sends_eager); }

  Rank& from = ranks[0];
  Rank& to = ranks[1];
};

TEST(InParts, ASendFinishesWithoutItsReceiveAndIsNotPassedByTheNext) {
  for (const bool packed : {false, true}) {
    TimedPair job;
    auto& large = job.from.send(job.to, 1, pattern(kSize, 1), {.packed = packed});
    job.from.send(job.to, 1, pattern(8, 2));
    ASSERT_TRUE(job.wait_all());
    std::ranges::fill(large.data, std::byte{0});
    job.net.run_for(100ms);
    EXPECT_EQ(job.to.probe(nullptr, kAny, false).value().size, kSize);
    EXPECT_GE(job.to.count(&Counters::unexpected_bytes), kSize);
    EXPECT_TRUE(job.to.receive(nullptr, kAny, kSize, {.packed = packed}).data == pattern(kSize, 1));
    EXPECT_TRUE(job.to.receive(nullptr, kAny, 8).data == pattern(8, 2));
    EXPECT_EQ(job.to.count(&Counters::unexpected_bytes), 0U);
  }
}

TEST(InParts, AReceiveOfAnySizeMayBePostedBeforeBetweenOrAfterTheParts) {
  sim::for_seeds(4, [](std::uint64_t seed) {
    TimedPair job{{.seed = seed, .faults = seed % 2 == 0 ? sim::kAllFaults : sim::Faults{}}};
    auto& random = job.net.generator();
    for (unsigned i = 0; i < 100; ++i) {
      Data expected = pattern(33'000 + random() % kSize, i);
      const std::size_t size = job.from.send(job.to, 1, expected, {random() % 2 == 0}).data.size();
      job.net.run_for(random() % 200 * 1us);
      expected.resize(random() % 3 == 0 ? random() % size : size);
      const auto& receive = job.to.receive(&job.from, 1, expected.size(), {random() % 2 == 0});
      ASSERT_TRUE(job.wait_all());
      ASSERT_EQ(receive.message_size, size);
      ASSERT_TRUE(receive.data == expected);
    }
    EXPECT_GT(job.eager(), 10U);
    EXPECT_EQ(job.to.count(&Counters::unexpected_bytes), 0U);
  });
}

TEST(InParts, AreNotForSynchronousSendsNorForAStream) {
  TimedPair job;
  EXPECT_FALSE(job.wait(job.from.send(job.to, 1, Data(kSize), {.synchronous = true}), 100ms));
  job.to.receive(&job.from, 1, kSize);
  ASSERT_TRUE(job.wait_all());
  EXPECT_EQ(job.eager(), 0U);
  for (int i = 0; i < 64; ++i) job.from.send(job.to, 1, Data(kSize));
  EXPECT_GT(job.eager(), 0U);
  EXPECT_LE(job.eager() * kSize, Settings{}.eager_limit);
}

TEST(InParts, LeaveAFewMessagesToGoOnTimingThePath) {
  TimedPair job;
  for (int i = 0; i < 128; ++i) {
    job.to.receive(&job.from, 1, kSize);
    job.from.send(job.to, 1, Data(kSize));
    ASSERT_TRUE(job.wait_all());
    job.net.run_for(1ms);
  }
  EXPECT_EQ(job.eager(), 126U);
}

TEST(InParts, StayWithinTheEagerLimit) {
  Settings settings;
  settings.eager_limit = kSize;
  TimedPair job{{}, settings};
  EXPECT_TRUE(job.wait(job.from.send(job.to, 1, Data(kSize)), 100ms));
  job.net.run_for(100ms);
  EXPECT_FALSE(job.wait(job.from.send(job.to, 1, Data(kSize + 1)), 100ms));
}

TEST(InParts, StayWithinTheEagerMemory) {
  Settings settings;
  settings.eager_memory = std::size_t{2} << 20;
  TimedPair job{{}, settings};
  for (int i = 0; i < 40; ++i) {
    job.from.send(job.to, 1, Data(kSize));
    job.net.run_for(10ms);
  }
  EXPECT_GT(job.eager(), 0U);
  EXPECT_LE(job.to.count(&Counters::unexpected_bytes_peak), settings.eager_memory);
  EXPECT_EQ(job.from.count(&Counters::credit_stalls), 0U);
}

TEST(InParts, ASenderThatDiesBetweenThemEndsTheJob) {
  TimedPair job;
  const auto& receive = job.to.receive(nullptr, kAny, 3 * kSize);
  job.from.send(job.to, 1, Data(3 * kSize));
  ASSERT_EQ(job.eager(), 1U);
  ASSERT_TRUE(job.net.run_until([&] { return receive.moved != 0; }, 1s));
  job.from.host.state = sim::Host::State::kDead;
  EXPECT_TRUE(job.net.run_until([&] { return !job.to.fatal.empty(); }, 60s));
  EXPECT_FALSE(receive.finished);
}

}  // namespace
}  // namespace roceway::protocol
