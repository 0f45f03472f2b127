// The further queue pairs that large reads get between NICs.
#include <gtest/gtest.h>

#include <deque>

#include "endpoint/active_state.h"
#include "test/endpoint/read_from.h"

namespace roceway::endpoint {
namespace {

TEST(NicPlaces, LargeReadsGetAQueuePairBeyondTheUsualPeersUnlessTheirNumberIsSet) {
  for (const bool is_set : {false, true}) {
    sim::Network net{{}};
    Node hub{add_host(net, 1, true)};
    if (is_set) hub.host.settings.rc_peers = kUsualRcPeers;
    std::deque<Node> peers;
    while (peers.size() < kUsualRcPeers + 2) {
      ASSERT_TRUE(read_from(net, hub, peers.emplace_back(add_host(net, 1, true)), 20'000));
    }
    net.run_for(100ms);
    ASSERT_EQ(hub.host.counters.rc_connections.value(), kUsualRcPeers);
    // The hub asks for one queue pair, and is asked for the other.
    ASSERT_TRUE(read_from(net, hub, peers[kUsualRcPeers], std::size_t{4} << 20));
    ASSERT_TRUE(read_from(net, peers.back(), hub, std::size_t{4} << 20));
    EXPECT_EQ(hub.host.counters.rc_connections.value(), kUsualRcPeers + (is_set ? 0 : 2));
    EXPECT_EQ(hub.host.counters.rc_evictions.value(), 0U);
  }
}

TEST(NicBond, LargeReadsGetAQueuePairForEachPort) {
  Pair pair{{.mtu = 4096}, 1, true};
  pair.a.host.own_rails.front().ports = 3;
  for (int i = 0; i < 12; ++i) ASSERT_TRUE(read_from(pair.net, pair.a, pair.b, 1 << 20));
  EXPECT_EQ(pair.a.host.counters.rc_connections.value(), 3U);
  EXPECT_GT(pair.a.host.counters.bytes_striped.value(), 0U);
}

}  // namespace
}  // namespace roceway::endpoint
