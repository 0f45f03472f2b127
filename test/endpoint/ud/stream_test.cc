// The reliable stream over UD.
#include <gtest/gtest.h>

#include <deque>

#include "test/endpoint/node.h"

namespace roceway::endpoint {
namespace {

using sim::pattern;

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
    EXPECT_TRUE(send_in_order(pair.net, pair.a, pair.b, 1000));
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

}  // namespace
}  // namespace roceway::endpoint
