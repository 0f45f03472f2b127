// Eager messages that are larger than one active message.
#include <gtest/gtest.h>

#include "test/protocol/cluster.h"

namespace roceway::protocol {
namespace {

using sim::Data;
using sim::pattern;

constexpr std::size_t kSize = 100'000;

Settings with_eager_limit(std::size_t bytes) {
  Settings settings;
  settings.eager_limit = bytes;
  return settings;
}

struct Pair : Cluster {
  explicit Pair(const sim::NetworkOptions& options = {},
                const Settings& settings = with_eager_limit(3 * kSize))
      : Cluster{2, options, settings} {}
  [[nodiscard]] std::uint64_t eager() const { return from.count(&Counters::sends_eager); }

  Rank& from = ranks[0];
  Rank& to = ranks[1];
};

TEST(FragmentedEager, ASendFinishesWithoutItsReceiveAndIsNotPassedByTheNext) {
  for (const bool packed : {false, true}) {
    Pair job;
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

TEST(FragmentedEager, AReceiveOfAnySizeMayBePostedBeforeBetweenOrAfterTheFragments) {
  sim::for_seeds(4, [](std::uint64_t seed) {
    Pair job{{.seed = seed, .faults = seed % 2 == 0 ? sim::kAllFaults : sim::Faults{}}};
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
    EXPECT_EQ(job.eager(), 100U);
    EXPECT_EQ(job.to.count(&Counters::unexpected_bytes), 0U);
  });
}

TEST(FragmentedEager, IsNotForSynchronousSends) {
  Pair job;
  EXPECT_FALSE(job.wait(job.from.send(job.to, 1, Data(kSize), {.synchronous = true}), 100ms));
  job.to.receive(&job.from, 1, kSize);
  ASSERT_TRUE(job.wait_all());
  EXPECT_EQ(job.eager(), 0U);
}

TEST(FragmentedEager, EverySendUpToTheEagerLimitFinishesWithoutItsReceiveAndNoneAbove) {
  for (const std::size_t limit : {std::size_t{1000}, std::size_t{64} << 10, kSize}) {
    Pair job{{}, with_eager_limit(limit)};
    for (int i = 0; i < 70; ++i) {
      ASSERT_TRUE(job.wait(job.from.send(job.to, 1, Data(limit)), 100ms)) << limit << ' ' << i;
      ASSERT_FALSE(job.wait(job.from.send(job.to, 1, Data(limit + 1)), 10ms)) << limit << ' ' << i;
    }
  }
}

TEST(FragmentedEager, SendsStayWithinTheEagerMemoryAndStillFinishWithoutTheirReceives) {
  Settings settings = with_eager_limit(kSize);
  settings.eager_memory = std::size_t{2} << 20;
  Pair job{{}, settings};
  for (int i = 0; i < 40; ++i) ASSERT_TRUE(job.wait(job.from.send(job.to, 1, pattern(kSize, i))));
  job.net.run_for(100ms);
  EXPECT_GT(job.from.count(&Counters::credit_stalls), 0U);
  EXPECT_LE(job.to.count(&Counters::unexpected_bytes_peak), settings.eager_memory);
  for (int i = 0; i < 40; ++i) {
    const auto& receive = job.to.receive(&job.from, 1, kSize);
    ASSERT_TRUE(job.wait(receive));
    EXPECT_TRUE(receive.data == pattern(kSize, i));
  }
}

TEST(FragmentedEager, ASenderThatDiesBetweenFragmentsEndsTheJob) {
  Pair job;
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
