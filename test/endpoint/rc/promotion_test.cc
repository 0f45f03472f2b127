// The promotion of a connection from UD to RC.
#include <gtest/gtest.h>

#include <deque>

#include "test/endpoint/node.h"

namespace roceway::endpoint {
namespace {

using sim::pattern;

TEST(Promotion, ATransportHasRcWithItselfOnlyIfThatIsForced) {
  for (const EndpointUse use : {EndpointUse::kAuto, EndpointUse::kRc}) {
    Pair pair;
    pair.use(use);
    EXPECT_TRUE(send_in_order(pair.net, pair.a, pair.a, 500));
    EXPECT_EQ(pair.a.host.counters.rc_connections.value(), use == EndpointUse::kRc ? 1U : 0U);
  }
}

TEST(Promotion, AQuietPeerStaysOnUdAndSleeps) {
  Pair pair;
  for (int i = 0; i < 20; ++i) {
    ASSERT_TRUE(pair.exchange());
    pair.net.run_for(2s);
    EXPECT_TRUE(pair.a.to(pair.b).inactive() && pair.b.to(pair.a).inactive());
  }
  EXPECT_EQ(pair.a.host.counters.rc_connections.value(), 0U);
  EXPECT_EQ(pair.a.host.counters.connections.value(), 1U);
}

TEST(Promotion, ABusyPeerMovesToRcWithItsMessagesInOrder) {
  sim::for_seeds(30, [](std::uint64_t seed) {
    Pair pair{{.seed = seed, .faults = seed > 1 ? sim::kAllFaults : sim::Faults{}}};
    ASSERT_TRUE(send_in_order(pair.net, pair.a, pair.b, 200));
    pair.net.run_for(200ms);
    const Counters& counters = pair.a.host.counters;
    const std::uint64_t datagrams = counters.datagrams_sent.value();
    ASSERT_TRUE(send_in_order(pair.net, pair.a, pair.b, 20));
    EXPECT_GT(datagrams, 0U);
    EXPECT_EQ(counters.datagrams_sent.value(), datagrams);
    EXPECT_EQ(counters.rc_connections.value(), 1U);
  });
}

TEST(Promotion, StopsAtTheCapOfEitherEnd) {
  sim::Network net{{}};
  std::deque<Node> nodes;
  for (int i = 0; i < 5; ++i) nodes.emplace_back(net.add_host());
  Node& hub = nodes.front();
  hub.host.settings.rc_peers = 2;
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    EXPECT_TRUE(i % 2 == 0 ? send_in_order(net, hub, nodes[i], 200)
                           : send_in_order(net, nodes[i], hub, 200));
    EXPECT_EQ(nodes[i].host.counters.rc_connections.value(), i <= 2 ? 1U : 0U);
  }
  EXPECT_EQ(hub.host.counters.rc_connections.value(), 2U);
}

TEST(Promotion, TheSettingForcesEitherKind) {
  for (const EndpointUse use : {EndpointUse::kRc, EndpointUse::kUd}) {
    Pair pair;
    pair.use(use);
    pair.a.host.settings.rc_peers = 0;
    ASSERT_TRUE(send_in_order(pair.net, pair.a, pair.b, 100));
    const Counters& counters = pair.a.host.counters;
    EXPECT_EQ(counters.datagrams_sent.value(), use == EndpointUse::kUd ? 100U : 0U);
    EXPECT_EQ(counters.rc_connections.value(), use == EndpointUse::kRc ? 1U : 0U);
  }
}

TEST(Promotion, EndsThatAreForcedDifferentlyTalkOverUd) {
  Pair pair;
  pair.a.host.settings.endpoints = EndpointUse::kRc;
  pair.b.host.settings.endpoints = EndpointUse::kUd;
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(pair.exchange());
    pair.net.run_for(20s);
  }
}

}  // namespace
}  // namespace roceway::endpoint
