#include "collective/execution.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "base/collective_tags.h"
#include "collective/algorithms/algorithms.h"
#include "test/endpoint/fickle_rails.h"
#include "test/protocol/cluster.h"
#include "test/sim/heap.h"

namespace roceway::collective {
namespace {

// An allreduce of floats on each worker of a simulated job.
class Sums {
 public:
  Sums(protocol::Cluster& cluster, std::size_t count, std::int32_t tag)
      : placement_{std::vector<std::uint64_t>{0, 1, 0, 2, 1}} {
    const protocol::rma::Operation sum{protocol::rma::Op::kSum, protocol::rma::Element::kFloat};
    for (int rank = 0; rank < placement_.ranks(); ++rank) {
      std::vector<float>& own = values.emplace_back(count);
      for (std::size_t i = 0; i < count; ++i) own[i] = 1 / static_cast<float>(i + rank + 1);
      auto* const data = reinterpret_cast<std::byte*>(own.data());
      Execution& execution = executions_.emplace_back();
      protocol::Worker& worker = *cluster[rank].worker;
      add_allreduce(execution.schedule(), {placement_, rank},
                    {count * sizeof(float), sizeof(float), true});
      execution.envelope = {0, rank, tag};
      execution.prepare(data, data, sum.kernel(), [&](int peer) -> protocol::Peer& {
        return worker.add_peer(cluster[peer].worker->address(), false);
      });
      EXPECT_FALSE(worker.post(execution));
    }
  }

  [[nodiscard]] bool finished() const {
    return std::ranges::all_of(executions_, [](const Execution& each) { return each.finished; });
  }

  std::deque<std::vector<float>> values;

 private:
  Placement placement_;
  std::deque<Execution> executions_;
};

TEST(Execution, KeepersFinishSeveralWithTheSameBitsWhateverIsLost) {
  std::vector<float> first;
  sim::for_seeds(4, [&](std::uint64_t seed) {
    protocol::Cluster cluster{
        5, {.seed = seed, .faults = seed == 1 ? sim::Faults{} : sim::kAllFaults}};
    for (protocol::Rank& rank : cluster.ranks) rank.computing = true;
    const Sums large{cluster, 100'000, -30};
    const Sums small{cluster, 3, -31};
    ASSERT_TRUE(cluster.net.run_until([&] { return large.finished() && small.finished(); }, 20s));
    if (seed == 1) first = large.values[0];
    for (const std::vector<float>& values : large.values) EXPECT_TRUE(values == first);
    EXPECT_FLOAT_EQ(first[0], 137.0F / 60);
    EXPECT_FLOAT_EQ(small.values[4][0], first[0]);
    EXPECT_EQ(cluster[0].count(&Counters::collectives), 2U);
  });
}

TEST(Execution, CountsTheMemoryThatItKeeps) {
  if (!sim::can_count_memory()) GTEST_SKIP() << "a sanitizer's allocator does not tell";
  protocol::Cluster cluster{1};
  protocol::Worker& worker = *cluster[0].worker;
  protocol::Peer& self = worker.add_peer(worker.address(), true);
  Execution execution;
  const Place bytes = execution.schedule().reserve(2000);
  for (std::size_t i = 0; i < 1000; ++i) {
    execution.schedule().receive(0, 0, bytes + 2 * i, 1);
    execution.schedule().send(0, 0, bytes + 2 * i + 1, 1);
  }
  execution.envelope = {0, 0, -30};
  execution.prepare(nullptr, nullptr, nullptr, [&](int) -> protocol::Peer& { return self; });
  ASSERT_TRUE(worker.post(execution) || cluster.wait(execution));
  const auto counted = static_cast<double>(execution.footprint());
  const std::size_t before = sim::allocated();
  execution.shrink();
  EXPECT_NEAR(static_cast<double>(before - sim::allocated()), counted, counted / 10);
  EXPECT_EQ(execution.footprint(), 0U);
}

TEST(Execution, KeepsTheSchedulesOfALoop) {
  Execution execution;
  for (int turn = 0; turn < 3; ++turn) {
    for (std::size_t size = 1; size <= 4; ++size) {
      execution.clear();
      EXPECT_EQ(execution.select_cached({1, Collective::kBroadcast, {size, 1}}), turn != 0);
      if (turn == 0) execution.schedule().send(0, 1, kInput, size);
      ASSERT_EQ(execution.schedule().steps().size(), 1U);
      EXPECT_EQ(execution.schedule().steps().front().size, size);
    }
  }
  EXPECT_FALSE(execution.select_cached({2, Collective::kBroadcast, {4, 1}}));
  EXPECT_TRUE(execution.schedule().steps().empty());
}

TEST(Execution, TagsNameTheCollectiveAndKeepCallsApart) {
  for (const std::uint32_t serial : {0U, 1U, (1U << 24) - 1, UINT32_MAX}) {
    EXPECT_STREQ(collective_name(scheduled_tag(-12, false, serial)), "MPI_Iallreduce");
    EXPECT_STREQ(collective_name(scheduled_tag(-17, true, serial)), "MPI_Bcast_init");
    EXPECT_NE(scheduled_tag(-12, false, serial), scheduled_tag(-12, false, serial + 1));
  }
}

TEST(Execution, NonblockingCallsDoNotBringAPersistentTagRound) {
  ScheduledTags tags;
  const std::int32_t first = tags.take(-12, true);
  for (int call = 1; call < 1 << 24; ++call) static_cast<void>(tags.take(-12, false));
  EXPECT_NE(tags.take(-12, true), first);
}

TEST(Execution, FailoverChangesNoBit) {
  std::vector<float> first;
  std::uint64_t failovers = 0;
  sim::for_seeds(endpoint::schedule_count(6), [&](std::uint64_t seed) {
    protocol::Cluster cluster{0, {.seed = seed, .mtu = 4096}};
    for (std::uint32_t rank = 0; rank < 5; ++rank) {
      cluster.ranks.emplace_back(endpoint::add_host(cluster.net, 2), protocol::make_name(0, rank),
                                 5);
    }
    const endpoint::FickleRails rails{cluster.net, seed};
    const Sums sums{cluster, 100'000, -30};
    ASSERT_TRUE(cluster.net.run_until([&] { return sums.finished(); }, 20s));
    if (seed == 1) first = sums.values[0];
    for (const std::vector<float>& values : sums.values) EXPECT_TRUE(values == first);
    for (protocol::Rank& rank : cluster.ranks) failovers += rank.count(&Counters::failovers);
  });
  EXPECT_GT(failovers, 0U);
}

}  // namespace
}  // namespace roceway::collective
