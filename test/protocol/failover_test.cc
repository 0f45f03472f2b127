// What failing rails do to a worker's messages.
#include <gtest/gtest.h>

#include "test/endpoint/fickle_rails.h"
#include "test/protocol/cluster.h"

namespace roceway::protocol {
namespace {

TEST(Failover, LosesDoublesAndReordersNoMessageOfAnyProtocol) {
  std::uint64_t failovers = 0;
  sim::for_seeds(endpoint::schedule_count(20), [&](std::uint64_t seed) {
    Cluster cluster{0, {.seed = seed, .mtu = 4096}};
    for (std::uint32_t rank = 0; rank < 2; ++rank) {
      sim::Host& host = endpoint::add_host(cluster.net, 2 + seed % 2);
      host.settings.endpoints = endpoint::endpoints_for(seed);
      cluster.ranks.emplace_back(host, make_name(0, rank), 2);
    }
    const endpoint::FickleRails rails{cluster.net, seed};
    std::mt19937_64 random{seed};
    for (unsigned i = 0; i < 24; ++i) {
      Rank& from = cluster[random() % 2];
      Rank& to = cluster[&from == &cluster[0] ? 1 : 0];
      const std::size_t size = 12 * (random() % (std::size_t{8} << random() % 13));
      const Mode mode{.packed = random() % 3 == 0, .synchronous = random() % 4 == 0};
      from.send(to, 0, sim::pattern(size, i), mode);
      to.receive(&from, 0, size, {.packed = random() % 3 == 0});
      cluster.net.run_for(1us * (1 << random() % 18));
    }
    ASSERT_TRUE(cluster.wait_all());
    for (const std::size_t rank : {0, 1}) {
      EXPECT_TRUE(std::ranges::equal(cluster[rank].sends, cluster[1 - rank].receives, {},
                                     &Buffered<Send>::data, &Buffered<Receive>::data));
      EXPECT_TRUE(cluster[rank].fatal.empty());
      failovers += cluster[rank].count(&Counters::failovers);
    }
  });
  EXPECT_GT(failovers, 0U);
  RecordProperty("failovers", std::to_string(failovers));
}

}  // namespace
}  // namespace roceway::protocol
