// Collectives of 8 bytes a rank or a pair, on whole workers and the simulated network. RANKS in the
// environment asks for a larger job, and the figures are in the XML file.
#include <gtest/gtest.h>

#include <bit>
#include <deque>
#include <functional>
#include <numeric>
#include <string>

#include "collective/execution.h"
#include "test/collective/world.h"
#include "test/protocol/large_job.h"

namespace roceway::collective {
namespace {

class SimulatedJob {
 public:
  static constexpr std::uint32_t kPerHost = 8;

  explicit SimulatedJob(std::uint32_t ranks)
      : outputs(ranks),
        placement_{hosts_of(ranks)},
        job_{{.ranks = ranks, .ranks_per_host = kPerHost, .pauses = false}},
        inputs_(ranks),
        executions_(ranks) {
    job_.net.options.latency = kHop;
    job_.is_lost = [this](const sim::Frame& frame) {
      if (frame.source.ip != frame.destination.ip) ++packets_;
      return false;
    };
  }

  // Word `i` of a rank's input is `rank + i`. A simulated host has no shared memory, so a hop
  // within a host takes as long as any other, and counts as a round.
  void expect_at_most(const std::string& name, std::size_t packets, std::int64_t rounds,
                      const std::function<void(Schedule&, Member)>& add) {
    const protocol::rma::Operation sum{protocol::rma::Op::kSum, protocol::rma::Element::kUint64};
    for (int rank = 0; rank < placement_.ranks(); ++rank) {
      inputs_[rank].resize(job_.size());
      std::iota(inputs_[rank].begin(), inputs_[rank].end(), rank);
      outputs[rank].assign(job_.size(), 0);
      Execution& execution = executions_[rank];
      execution.clear();
      add(execution.schedule(), {placement_, rank});
      execution.envelope = {0, rank, -30};
      execution.prepare(reinterpret_cast<std::byte*>(inputs_[rank].data()),
                        reinterpret_cast<std::byte*>(outputs[rank].data()), sum.kernel(),
                        [&](int peer) -> protocol::Peer& { return job_.peer(job_[rank], peer); });
    }
    run();  // The first run makes the connections.
    job_.net.run_for(200ms);
    packets_ = 0;
    const std::int64_t hops = run() / kHop;
    testing::Test::RecordProperty(name + " packets", std::to_string(packets_));
    testing::Test::RecordProperty(name + " rounds", std::to_string(hops));
    EXPECT_LE(packets_, packets) << name;
    EXPECT_LE(hops, rounds) << name;
  }

  std::vector<Words> outputs;

 private:
  // Far longer than a rank takes for its packets, so that time counts rounds.
  static constexpr Duration kHop = 1ms;

  static Placement hosts_of(std::uint32_t ranks) {
    std::vector<std::uint64_t> keys(ranks);
    for (std::uint32_t rank = 0; rank < ranks; ++rank) keys[rank] = rank / kPerHost;
    return Placement{keys};
  }

  Duration run() {
    for (std::uint32_t rank = 0; rank < job_.size(); ++rank) job_.post(rank, executions_[rank]);
    return job_.finish();
  }

  Placement placement_;
  protocol::LargeJob job_;
  std::vector<Words> inputs_;
  std::deque<Execution> executions_;
  std::size_t packets_ = 0;  // Packets between hosts, acknowledgements included.
};

TEST(SimulatedCollectives, TakeFewPacketsAndRounds) {
  const char* const asked = std::getenv("RANKS");
  const std::size_t ranks = asked != nullptr ? std::stoul(asked) : 48;
  const std::size_t hosts = (ranks + SimulatedJob::kPerHost - 1) / SimulatedJob::kPerHost;
  const auto depth = static_cast<std::int64_t>(std::bit_width(hosts - 1));
  const std::size_t packets_of_all = ranks * kWord / 1024 + 1;
  const std::uint64_t sum = ranks * (ranks - 1) / 2;
  std::vector<Block> blocks(ranks);
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    blocks[rank] = {static_cast<std::ptrdiff_t>(rank * kWord), kWord};
  }
  SimulatedJob job{static_cast<std::uint32_t>(ranks)};
  const Words& first = job.outputs.front();
  const Words& last = job.outputs.back();

  job.expect_at_most("allreduce", hosts * (depth + 1), depth + 2,
                     [](Schedule& schedule, Member self) {
                       add_allreduce(schedule, self, {kWord, kWord});
                     });
  EXPECT_EQ(last[0], sum);
  job.expect_at_most("reduce", hosts - 1, depth + 1, [](Schedule& schedule, Member self) {
    add_reduce(schedule, self, {kWord, kWord}, 0);
  });
  EXPECT_EQ(first[0], sum);
  job.expect_at_most("broadcast", hosts - 1, depth + 1, [](Schedule& schedule, Member self) {
    add_broadcast(schedule, self, kWord, 1);
  });
  EXPECT_EQ(last[0], 1U);
  job.expect_at_most(
      "allgather", hosts * (depth + packets_of_all), depth + 3,
      [&](Schedule& schedule, Member self) { add_allgather(schedule, self, blocks); });
  EXPECT_EQ(first.back(), ranks - 1);
  job.expect_at_most("reduce-scatter", hosts * (depth + 1) * packets_of_all, 2 * depth + 4,
                     [&](Schedule& schedule, Member self) {
                       add_reduce_scatter(schedule, self, {ranks * kWord, kWord}, blocks);
                     });
  EXPECT_EQ(last[0], sum + ranks * (ranks - 1));
  job.expect_at_most("alltoall", hosts * (hosts - 1), 3,
                     [](Schedule& schedule, Member self) { add_alltoall(schedule, self, kWord); });
  EXPECT_EQ(last[1], ranks);
}

}  // namespace
}  // namespace roceway::collective
