// Workers whose peers stop, die or leave.
#include <gtest/gtest.h>

#include "test/protocol/cluster.h"

namespace roceway::protocol {
namespace {

using sim::one_line_mentions;
using sim::pattern;
using State = sim::Host::State;

TEST(Peers, OneThatIsStoppedDoesNotHoldUpReadsFromOthers) {
  for (const std::size_t socket_capacity : {212'992, 8 << 20}) {
    Settings settings;
    settings.read_budget = 1 << 20;
    constexpr std::size_t kSize = 1'500'000;
    Cluster job{3, {.mtu = 4096, .socket_capacity = socket_capacity}, settings};
    job[1].send(job[0], 1, pattern(kSize, 1));
    job[2].send(job[0], 1, pattern(kSize, 2));
    job.net.run_for(100ms);
    job[1].host.state = State::kStopped;
    job[0].computing = true;
    const auto& from_stopped = job[0].receive(&job[1], 1, kSize);
    const auto& from_running = job[0].receive(&job[2], 1, kSize);
    ASSERT_TRUE(job.wait(from_running, 1s)) << socket_capacity;
    job.net.run_for(1min);
    job[1].host.state = State::kRunning;
    ASSERT_TRUE(job.wait_all(2s));
    EXPECT_TRUE(from_stopped.data == pattern(kSize, 1) && from_running.data == pattern(kSize, 2));
    EXPECT_TRUE(job[0].fatal.empty());
    EXPECT_TRUE(one_line_mentions(job[0].host.log.lines, {"h1", "h2", "stopped"}));
  }
}

// Ways in which rank 0 can need rank 1.
enum class Need : std::uint8_t { kEagerSend, kAnswer, kReceive, kAnySource, kRead, kPipeline };

// The parameters: the need, and what becomes of rank 1.
class LostPeer : public testing::TestWithParam<std::tuple<Need, State>> {
 protected:
  void need_before_loss(Need need) {
    if (need == Need::kAnswer) job[0].send(job[1], 1, pattern(200'000, 1));
    if (need == Need::kReceive) job[0].receive(&job[1], 1, 8);
    if (need == Need::kAnySource) job[0].receive(nullptr, 1, 8);
    if (need >= Need::kRead) job[1].send(job[0], 1, pattern(200'000, 1));
  }
  void need_after_loss(Need need) {
    if (need == Need::kEagerSend) job[0].send(job[1], 1, pattern(8, 1));
    if (need >= Need::kRead)
      job[0].receive(&job[1], 1, 200'000, {.packed = need == Need::kPipeline});
  }

  Cluster job{2};
};

std::string name_of(const testing::TestParamInfo<LostPeer::ParamType>& instance) {
  constexpr std::array kNeeds{"EagerSend", "Answer", "Receive", "AnySource", "Read", "Pipeline"};
  const auto [need, state] = instance.param;
  return kNeeds.at(static_cast<std::size_t>(need)) +
         std::string{state == State::kDead ? "Dead" : "CutOff"};
}

INSTANTIATE_TEST_SUITE_P(Peers, LostPeer,
                         testing::Combine(testing::Values(Need::kEagerSend, Need::kAnswer,
                                                          Need::kReceive, Need::kAnySource,
                                                          Need::kRead, Need::kPipeline),
                                          testing::Values(State::kDead, State::kCutOff)),
                         name_of);

TEST_P(LostPeer, EndsTheJobOnceWithRanksAndHostsNamed) {
  const auto [need, state] = GetParam();
  job.introduce(job[0], job[1]);
  job[0].computing = true;
  need_before_loss(need);
  job.net.run_for(40s);
  ASSERT_TRUE(job[0].fatal.empty()) << job[0].fatal.front();
  job[1].host.state = state;
  need_after_loss(need);
  ASSERT_TRUE(
      job.net.run_until([&] { return !job[0].fatal.empty(); }, state == State::kDead ? 2s : 30s));
  job.net.run_for(10s);
  EXPECT_TRUE(one_line_mentions(job[0].fatal, {"rank 0 and rank 1", "h1", "h2", "e0"}));
}

TEST(Peers, OneThatDiesBeforeItsFirstMessageEndsTheJobOfARankThatProbes) {
  Cluster job{2};
  job[1].host.state = State::kDead;
  for (int i = 0; i < 200 && job[0].fatal.empty(); ++i) {
    EXPECT_FALSE(job[0].probe(&job[1], 1, false));
    job.net.run_for(10ms);
  }
  EXPECT_TRUE(one_line_mentions(job[0].fatal, {"rank 0 and rank 1", "h1 cannot reach h2"}));
}

TEST(Peers, ARankOfAnotherJobThatWasOnlyProbedForMayEnd) {
  Cluster cluster{1};
  Rank& other = cluster.add_job();
  EXPECT_FALSE(cluster[0].probe(&other, 1, false));
  other.host.state = State::kDead;
  cluster.net.run_for(5s);
  EXPECT_TRUE(cluster[0].fatal.empty()) << cluster[0].fatal.front();
  cluster[0].receive(&other, 1, 8);
  cluster.net.run_for(2s);
  EXPECT_TRUE(one_line_mentions(cluster[0].fatal, {"of another job", "h1", "h2"}));
}

TEST(Peers, AWorkerMayEndWithCopiesQueuedForAPeerThatIsGone) {
  Cluster cluster{1};
  Rank& other = cluster.add_job();
  other.host.state = State::kDead;
  // A large send is never batched, so each round takes a place in the send queue until it is full.
  for (int i = 0; i < 300; ++i) {
    cluster[0].send(other, 1, pattern(40'000, 1));
    cluster[0].send(other, 1, pattern(8, 1));
  }
  EXPECT_TRUE(cluster.finalize(cluster[0]));
  EXPECT_TRUE(cluster[0].fatal.empty());
}

TEST(Peers, ARankDrainsOnlyWhenItsAcceptedSendsHaveArrived) {
  sim::for_seeds(20, [](std::uint64_t seed) {
    Cluster job{2, {.seed = seed, .faults = sim::kAllFaults}};
    for (int i = 0; i < 40; ++i) {
      ASSERT_TRUE(job.wait(job[0].send(job[1], i, pattern(900, i), {.blocking = true})));
    }
    ASSERT_TRUE(job.finalize(job[0]));
    job.net.run_for(1ms);
    for (int i = 0; i < 40; ++i)
      ASSERT_TRUE(job[1].receive(nullptr, i, 900).data == pattern(900, i));
  });
}

TEST(Peers, ARankStaysUntilAnotherJobHasFetchedWhatItHadNoCreditFor) {
  Settings settings;
  settings.eager_memory = 0;
  Cluster cluster{1, {}, settings};
  Rank& other = cluster.add_job();
  ASSERT_TRUE(cluster.wait(other.send(cluster[0], 1, pattern(5000, 1), {.blocking = true})));
  EXPECT_FALSE(cluster.finalize(other, 1min));
  const auto& receive = cluster[0].receive(&other, 1, 5000);
  EXPECT_TRUE(cluster.net.run_until([&] { return other.worker->drained(); }, 1s));
  EXPECT_TRUE(receive.finished && receive.data == pattern(5000, 1));
}

TEST(Peers, AJobThatSaidGoodbyeIsNoLossUntilItIsNeededAgain) {
  sim::for_seeds(20, [](std::uint64_t seed) {
    Cluster cluster{1, {.seed = seed, .faults = sim::kAllFaults}};
    Rank& stays = cluster[0];
    Rank& leaves = cluster.add_job();
    cluster.introduce(stays, leaves);
    stays.receive(nullptr, 9, 8);
    leaves.send(stays, 1, pattern(5000, 1));
    ASSERT_TRUE(cluster.wait(stays.receive(&leaves, 1, 5000)));
    ASSERT_TRUE(cluster.finalize(leaves));
    cluster.net.run_for(1min);
    EXPECT_TRUE(stays.fatal.empty()) << stays.fatal.front();
    stays.receive(&leaves, 2, 8);
    cluster.net.run_for(2s);
    EXPECT_TRUE(one_line_mentions(stays.fatal, {"of another job", "h1", "h2"}));
  });
}

TEST(Peers, TwoJobsMayEndAtOnceWithMessagesThatNobodyReceives) {
  sim::for_seeds(30, [](std::uint64_t seed) {
    Cluster cluster{1, {.seed = seed, .faults = {.loss = 0.2}}};
    Rank& a = cluster[0];
    Rank& b = cluster.add_job();
    a.send(b, 1, pattern(5000, 1));
    b.send(a, 1, pattern(5000, 1));
    cluster.net.run_for(seed % 3 * 1s);
    b.worker->start_closing();
    cluster.net.run_for(seed % 2 * 1s);
    EXPECT_TRUE(cluster.finalize(a));
    EXPECT_TRUE(cluster.finalize(b));
    EXPECT_TRUE(a.fatal.empty() && b.fatal.empty());
  });
}

}  // namespace
}  // namespace roceway::protocol
