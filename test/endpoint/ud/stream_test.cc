// UD endpoints, and their promotion to RC.
#include <gtest/gtest.h>

#include <deque>

#include "test/endpoint/node.h"

namespace roceway::endpoint {
namespace {

using sim::pattern;

// Sends `count` small messages, and returns whether all arrived in order.
bool stream(sim::Network& net, Node& from, Node& to, unsigned count) {
  std::vector<sim::Data> sent;
  to.messages.clear();
  Connection& connection = from.to(to);
  for (unsigned i = 0; i < count; ++i) {
    if (!net.run_until([&] { return connection.has_room(); }, 1s)) return false;
    from.send(connection, sent.emplace_back(pattern(100, i)));
    net.run_for(2us);
  }
  return net.run_until([&] { return connection.idle(); }, 5s) && to.messages == sent;
}

TEST(Stream, APingPongSendsNothingButItsMessages) {
  Pair pair;
  pair.use(EndpointUse::kUd);
  ASSERT_TRUE(pair.exchange());
  pair.net.run_for(10ms);
  const auto packets = [&] {
    return pair.a.host.counters.packets_sent.value() + pair.b.host.counters.packets_sent.value();
  };
  const std::uint64_t before = packets();
  for (unsigned i = 0; i < 200; ++i) {
    Node& from = i % 2 == 0 ? pair.a : pair.b;
    Node& to = i % 2 == 0 ? pair.b : pair.a;
    to.messages.clear();
    ASSERT_TRUE(from.send(from.to(to), pattern(8, i)));
    ASSERT_TRUE(pair.net.run_until([&] { return !to.messages.empty(); }, 1ms));
  }
  EXPECT_EQ(packets() - before, 200U);
}

TEST(Stream, AWriteWhoseEndIsAwaitedIsAcknowledgedAtOnce) {
  RemotePair pair;
  pair.use(EndpointUse::kUd);
  ASSERT_TRUE(pair.exchange());
  pair.start(Operation::Kind::kWrite, 0, 0);
  EXPECT_TRUE(pair.run_until_idle(1ms));
}

TEST(Stream, ASenderThatHasNoRoomAsksForItsAcknowledgements) {
  Pair pair;
  pair.use(EndpointUse::kUd);
  ASSERT_TRUE(pair.exchange());
  Connection& connection = pair.a.to(pair.b);
  while (pair.a.send(connection, pattern(20'000, 1))) {
  }
  EXPECT_TRUE(pair.net.run_until([&] { return connection.idle(); }, 10ms));
}

TEST(Stream, ALostDatagramIsTheOnlyOneSentAgainAndCostsNoTimeout) {
  Pair pair;
  pair.use(EndpointUse::kUd);
  ASSERT_TRUE(pair.exchange());
  unsigned seen = 0;
  pair.net.filter = [&](sim::Frame& frame) { return frame.data.size() < 900 || ++seen != 5; };
  ASSERT_TRUE(pair.a.send(pair.a.to(pair.b), pattern(30'000, 1)));
  pair.b.messages.clear();
  ASSERT_TRUE(pair.net.run_until([&] { return !pair.b.messages.empty(); }, 100us));
  EXPECT_TRUE(pair.b.messages.front() == pattern(30'000, 1));
  EXPECT_EQ(pair.a.host.counters.retransmissions.value(), 1U);
  EXPECT_EQ(pair.a.host.counters.timeouts.value(), 0U);
}

TEST(Promotion, ATransportHasRcWithItselfOnlyIfThatIsForced) {
  for (const EndpointUse use : {EndpointUse::kAuto, EndpointUse::kRc}) {
    Pair pair;
    pair.use(use);
    EXPECT_TRUE(stream(pair.net, pair.a, pair.a, 500));
    EXPECT_EQ(pair.a.host.counters.rc_connections.value(), use == EndpointUse::kRc ? 1U : 0U);
  }
}

TEST(Stream, MarksKeepTheQueueShort) {
  const auto longest_queue = [](std::size_t marks_from) {
    Pair pair;
    pair.use(EndpointUse::kUd);
    sim::Queue& queue = pair.b.host.downlink;
    queue = {.rate = 1e7, .marks_from = marks_from, .marks_all = marks_from + 1};
    double longest = 0;
    pair.net.filter = [&](sim::Frame& /*frame*/) {
      longest = std::max(longest, queue.length(pair.net.now()));
      return true;
    };
    EXPECT_TRUE(stream(pair.net, pair.a, pair.b, 1000));
    return longest;
  };
  EXPECT_LT(longest_queue(1000), longest_queue(1'000'000) / 2);
}

TEST(Stream, ItsTimerFollowsTheRoundTripOnceThePathHasLostADatagram) {
  for (const Duration latency : {5us, 2000us}) {
    Pair pair{{.latency = latency}};
    pair.use(EndpointUse::kUd);
    for (int i = 0; i < 30; ++i) ASSERT_TRUE(pair.exchange());
    const std::uint64_t timeouts = pair.a.host.counters.timeouts.value();
    ASSERT_TRUE(pair.exchange());
    EXPECT_EQ(pair.a.host.counters.timeouts.value(), timeouts);
    bool lose = false;
    pair.net.filter = [&](sim::Frame&) { return !std::exchange(lose, false); };
    for (const Duration slack : {Duration{2 * congestion::kAckDelay}, Duration{500us}}) {
      lose = true;
      pair.b.messages.clear();
      ASSERT_TRUE(pair.a.send(pair.a.to(pair.b), pattern(8, 1)));
      EXPECT_TRUE(pair.net.run_until([&] { return !pair.b.messages.empty(); },
                                     slack + 100us + 7 * latency));
      pair.a.to(pair.b).request_ack();
      ASSERT_TRUE(pair.net.run_until([&] { return pair.a.to(pair.b).idle(); }, 1s));
    }
  }
}

TEST(Stream, CreditKeepsManySendersFromOverflowingASmallSocket) {
  sim::Network net{{.mtu = 4096, .socket_capacity = 2 * 212'992}};
  std::deque<Node> nodes;
  for (int i = 0; i < 13; ++i)
    nodes.emplace_back(net.add_host()).host.settings.endpoints = EndpointUse::kUd;
  Node& sink = nodes.front();
  // The sink reads its socket only now and then.
  sink.host.step = [&, due = Instant{}]() mutable {
    if (net.now() < due) return false;
    while (sink.transport.progress() != 0) {
    }
    due = net.now() + 100us;
    return false;
  };
  sink.host.add_wakeups = nullptr;
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    for (unsigned k = 0; k < 20; ++k)
      ASSERT_TRUE(nodes[i].send(nodes[i].to(sink), pattern(30'000, k)));
  }
  ASSERT_TRUE(net.run_until([&] { return sink.messages.size() == 12 * 20; }, 1s));
  EXPECT_EQ(sink.host.counters.socket_overflows.value(), 0U);
}

TEST(Stream, MessagesLargerThanTheCreditFollowEachOtherWithNoPause) {
  Pair pair{{.mtu = 1408}};
  pair.use(EndpointUse::kUd);
  Connection& connection = pair.a.to(pair.b);
  for (unsigned i = 0; i < 10; ++i) {
    ASSERT_NE(connection.reserve(kMaxEngineMessage & 0xff, kMaxEngineMessage), nullptr);
    connection.commit(kMaxEngineMessage);
  }
  EXPECT_TRUE(pair.net.run_until([&] { return pair.b.messages.size() == 10; }, 5ms));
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
    ASSERT_TRUE(stream(pair.net, pair.a, pair.b, 200));
    pair.net.run_for(200ms);
    const Counters& counters = pair.a.host.counters;
    const std::uint64_t datagrams = counters.datagrams_sent.value();
    ASSERT_TRUE(stream(pair.net, pair.a, pair.b, 20));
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
    EXPECT_TRUE(i % 2 == 0 ? stream(net, hub, nodes[i], 200) : stream(net, nodes[i], hub, 200));
    EXPECT_EQ(nodes[i].host.counters.rc_connections.value(), i <= 2 ? 1U : 0U);
  }
  EXPECT_EQ(hub.host.counters.rc_connections.value(), 2U);
}

TEST(Promotion, TheSettingForcesEitherKind) {
  for (const EndpointUse use : {EndpointUse::kRc, EndpointUse::kUd}) {
    Pair pair;
    pair.use(use);
    pair.a.host.settings.rc_peers = 0;
    ASSERT_TRUE(stream(pair.net, pair.a, pair.b, 100));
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
