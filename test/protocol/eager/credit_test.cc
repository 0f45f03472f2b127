// Eager credit between whole workers: who gets it, and when it comes back.
#include <gtest/gtest.h>

#include "test/protocol/cluster.h"

namespace roceway::protocol {
namespace {

using sim::pattern;

// The first ranks of a job of 10,000, whose first credit covers no message of 4 KiB.
class Credit : public testing::Test {
 protected:
  static constexpr std::size_t kSize = 16'000;

  void start(std::uint32_t ranks, std::size_t eager_memory = Settings{}.eager_memory) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      sim::Host& host = job.net.add_host();
      host.settings.eager_memory = eager_memory;
      job.ranks.emplace_back(host, make_name(0, rank), 10'000);
    }
  }
  // Sends a message to rank 0, and returns whether it went eagerly.
  bool goes_eagerly(Rank& from) {
    const std::uint64_t before = from.count(&Counters::sends_eager);
    from.send(job[0], 1, pattern(kSize, from.number));
    const auto& receive = job[0].receive(&from, 1, kSize);
    EXPECT_TRUE(job.wait_all());
    EXPECT_TRUE(receive.data == pattern(kSize, from.number));
    return from.count(&Counters::sends_eager) != before;
  }

  Cluster job{0, {.mtu = 4096}};
};

TEST_F(Credit, ABurstBeyondTheFirstCreditStaysEagerAndInOrder) {
  start(5);
  job[0].computing = true;
  const auto size_of = [](int i) { return i % 7 == 6 ? 200'000 : i % 3 == 0 ? 8 : kSize; };
  for (std::size_t from = 1; from < 5; ++from) {
    for (int i = 0; i < 50; ++i) job[from].send(job[0], 1, pattern(size_of(i), i));
  }
  job.net.run_for(100ms);
  EXPECT_EQ(job[0].count(&Counters::unexpected_messages), 200U);
  for (std::size_t from = 1; from < 5; ++from) {
    EXPECT_EQ(job[from].count(&Counters::credit_stalls), 0U);
    for (int i = 0; i < 50; ++i) {
      const auto& receive = job[0].receive(&job[from], 1, size_of(i));
      ASSERT_TRUE(job.wait(receive));
      EXPECT_TRUE(receive.data == pattern(size_of(i), i));
    }
  }
}

TEST_F(Credit, SendersThatAreAheadOfABusyReceiverWaitAndStayEager) {
  constexpr std::size_t kSenders = 4;
  constexpr std::size_t kEach = 300;
  start(kSenders + 1, std::size_t{2} << 20);
  for (std::size_t from = 1; from <= kSenders; ++from) ASSERT_TRUE(goes_eagerly(job[from]));
  for (std::size_t i = 0; i < kSenders * kEach; ++i) {
    job[1 + i % kSenders].send(job[0], 1, pattern(kSize, 1));
  }
  // Rank 0 receives a message between any two polls, if one has come.
  const std::size_t end = job[0].receives.size() + kSenders * kEach;
  const auto poll = job[0].host.step;
  job[0].host.step = [&] {
    const bool takes = job[0].receives.back().finished && job[0].receives.size() < end;
    if (takes) job[0].receive(nullptr, 1, kSize);
    return poll() || takes;
  };
  ASSERT_TRUE(job.net.run_until([&] { return job[0].receives.size() == end; }, 10s));
  job[0].host.step = poll;
  ASSERT_TRUE(job.wait_all());
  for (std::size_t from = 1; from <= kSenders; ++from) {
    EXPECT_EQ(job[from].count(&Counters::credit_stalls), 0U);
  }
}

TEST_F(Credit, TwoRanksOfALargeJobMayBothSendFirstAndTheirBytesLeave) {
  start(2);
  const std::size_t size = std::size_t{128} << 10;
  for (const std::size_t rank : {0, 1}) {
    job[rank].computing = true;
    job[rank].send(job[1 - rank], 1, pattern(size, rank), {.blocking = true});
  }
  ASSERT_TRUE(job.wait_all(10ms));
  job.net.run_for(1ms);
  for (const std::size_t rank : {0, 1}) {
    EXPECT_TRUE(job[rank].receive(&job[1 - rank], 1, size).data == pattern(size, 1 - rank));
  }
}

TEST_F(Credit, ComesBackFromIdleSendersAndStaysWithABusyOne) {
  constexpr std::uint32_t kRanks = 40;
  start(kRanks, std::size_t{1} << 20);
  Rank& early = job[1];
  Rank& late = job[kRanks - 1];
  for (std::uint32_t from = 1; from < kRanks - 1; ++from) goes_eagerly(job[from]);
  ASSERT_FALSE(goes_eagerly(late)) << "the others were to have taken all of the pool";
  for (int step = 0; step < 50; ++step) {
    ASSERT_TRUE(goes_eagerly(early));
    goes_eagerly(late);
    job.net.run_for(100ms);
  }
  EXPECT_TRUE(goes_eagerly(late));
  EXPECT_TRUE(goes_eagerly(job[2])) << "one whose credit was recalled may borrow again";
  EXPECT_TRUE(job[0].fatal.empty());
}

TEST_F(Credit, NeverExceedsTheEagerMemoryWhileItChangesHands) {
  constexpr std::size_t kMemory = std::size_t{512} << 10;
  constexpr std::uint32_t kRanks = 9;
  job.net.options.faults = sim::kAllFaults;
  start(kRanks, kMemory);
  std::mt19937_64& random = job.net.generator();
  for (int round = 0; round < 12; ++round) {
    std::size_t count = 0;
    for (std::uint32_t from = 1; from < kRanks; ++from) {
      for (auto left = random() % 2 * (random() % 12); left != 0; --left, ++count) {
        job[from].send(job[0], 1, pattern(kSize, round));
      }
    }
    job.net.run_for(random() % 5 * 1s);
    for (; count != 0; --count) job[0].receive(nullptr, 1, kSize);
    ASSERT_TRUE(job.wait_all());
  }
  EXPECT_LE(job[0].count(&Counters::unexpected_bytes_peak), kMemory);
  EXPECT_GT(job[0].count(&Counters::unexpected_bytes_peak), kMemory / 4);
  for (const Rank& rank : job.ranks) EXPECT_TRUE(rank.fatal.empty());
}

// Rank 1 has sent rank 0 far more than its credit, and rank 0 has received the first message that
// had no credit.
class ReadingAhead : public Credit {
 protected:
  static constexpr int kCount = 40;

  void SetUp() override {
    start(2, std::size_t{1} << 20);
    for (int i = 0; i < kCount; ++i) job[1].send(job[0], 1, pattern(kSize, i));
    job.net.run_for(10ms);
    next = static_cast<int>(job[1].count(&Counters::sends_eager));
    ASSERT_LT(next, kCount / 2);
    for (int i = 0; i < next; ++i) job[0].receive(&job[1], 1, kSize);
    job[0].receive(&job[1], 1, kSize);
    ++next;
  }
  void expect_rest_but(int missing) {
    for (; next < kCount; ++next) {
      if (next == missing) continue;
      const auto& receive = job[0].receive(&job[1], 1, kSize);
      ASSERT_TRUE(job.wait(receive));
      ASSERT_TRUE(receive.data == pattern(kSize, next)) << next;
    }
    EXPECT_TRUE(job.wait_all());
    job.net.run_for(10ms);
    EXPECT_EQ(job[0].count(&Counters::unexpected_messages), 0U);
    EXPECT_EQ(job[0].count(&Counters::unexpected_bytes), 0U);
    EXPECT_TRUE(job[0].fatal.empty() && job[1].fatal.empty());
  }
  void expect_cancelled(int index) {
    Send cancellation;
    EXPECT_FALSE(job[1].worker->cancel(job[1].sends[index], cancellation));
    EXPECT_TRUE(job.wait(cancellation) && cancellation.cancelled);
    expect_rest_but(index);
  }

  int next = 0;
};

TEST_F(ReadingAhead, SparesTheNextReceivesTheirSender) {
  job.net.run_for(10ms);
  job[1].host.state = sim::Host::State::kStopped;
  for (const int end = next + 8; next < end; ++next) {
    const auto& receive = job[0].receive(&job[1], 1, kSize);
    ASSERT_TRUE(receive.finished && receive.data == pattern(kSize, next));
  }
  job[1].host.state = sim::Host::State::kRunning;
  expect_rest_but(-1);
}

TEST_F(ReadingAhead, ServesReceivesOfAnySizeThatComeBeforeItHasEnded) {
  const int first = next;
  for (const std::size_t room : {0, 100, 20'000}) job[0].receive(&job[1], 1, room);
  next += 3;
  expect_rest_but(-1);
  EXPECT_TRUE(job[0].receives[first + 1].data == pattern(100, first + 1));
  EXPECT_EQ(job[0].receives[first + 2].to_move, kSize);
}

TEST_F(ReadingAhead, LetsASendBeCancelledMeanwhile) { expect_cancelled(next + 2); }

TEST_F(ReadingAhead, LetsASendBeCancelledAfterwards) {
  job.net.run_for(10ms);
  expect_cancelled(next + 2);
}

TEST_F(Credit, ASynchronousSendIsNotReadAhead) {
  start(2, std::size_t{1} << 20);
  for (int i = 0; i < 12; ++i) job[1].send(job[0], 1, pattern(kSize, i));
  const Send& last = job[1].send(job[0], 2, pattern(kSize, 0), {.synchronous = true});
  job.net.run_for(10ms);
  for (int i = 0; i < 12; ++i) job[0].receive(&job[1], 1, kSize);
  EXPECT_FALSE(job.wait(last, 1s));
  EXPECT_GT(job[1].count(&Counters::credit_stalls), 1U);
  job[0].receive(&job[1], 2, kSize);
  EXPECT_TRUE(job.wait_all());
}

TEST_F(Credit, AReceiverThatDiesBeforeItAnswersEndsTheJob) {
  start(2);
  job.introduce(job[0], job[1]);
  job[0].host.state = sim::Host::State::kDead;
  job[1].send(job[0], 1, pattern(kSize, 1));
  EXPECT_TRUE(job.net.run_until([&] { return !job[1].fatal.empty(); }, 30s));
}

}  // namespace
}  // namespace roceway::protocol
