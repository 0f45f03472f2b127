// What a transport makes of a peer's silence.
#include <gtest/gtest.h>

#include <optional>

#include "endpoint/active_state.h"
#include "test/endpoint/node.h"

namespace roceway::endpoint {
namespace {

using sim::one_line_mentions;
using sim::pattern;
using State = sim::Host::State;

// The parameter: what carries the connection that is made before the trouble starts, if one is.
class Silence : public testing::TestWithParam<std::optional<EndpointUse>>, protected Pair {
 protected:
  void SetUp() override {
    if (const auto endpoints = GetParam()) {
      use(*endpoints);
      ASSERT_TRUE(exchange());
    }
    a.outcomes.clear();
    b.messages.clear();
  }
  void send() { ASSERT_TRUE(a.send(a.to(b), message)); }
  void expect_failure(Fault fault, Duration earliest, Duration latest, std::string_view cause) {
    const Instant start = net.now();
    ASSERT_TRUE(net.run_until([&] { return !a.failures.empty(); }, latest));
    EXPECT_GE(net.now() - start, earliest);
    EXPECT_EQ(a.to(b).fault(), fault);
    net.run_for(1min);
    EXPECT_TRUE(one_line_mentions(a.failures, {"h1", "h2", "e0", cause}));
    EXPECT_TRUE(a.outcomes == std::vector{false});
  }
  void expect_failure_at_the_limit(Fault fault, std::string_view cause) {
    const Duration limit = a.host.settings.peer_timeout;
    expect_failure(fault, limit - 1s, limit + 1s, cause);
  }
  void expect_delivery() {
    ASSERT_TRUE(net.run_until([&] { return !a.outcomes.empty(); }, 2s));
    net.run_for(1min);
    EXPECT_TRUE(b.messages == std::vector(1, message));
    EXPECT_TRUE(a.failures.empty() && b.failures.empty());
  }

  const sim::Data message = pattern(5000, 1);
};

INSTANTIATE_TEST_SUITE_P(FailureDetector, Silence,
                         testing::Values(std::nullopt, EndpointUse::kRc, EndpointUse::kUd),
                         [](const auto& instance) {
                           return !instance.param       ? "InTheHandshake"
                                  : instance.index == 1 ? "OnRc"
                                                        : "OnUd";
                         });

TEST_P(Silence, OfADeadPeerIsAFailureWithinASecond) {
  b.host.state = State::kDead;
  send();
  expect_failure(Fault::kDead, 0s, 1s, "has died");
}

TEST_P(Silence, OfAHostThatIsCutOffIsAFailureAtTheLimit) {
  b.host.state = State::kCutOff;
  send();
  expect_failure_at_the_limit(Fault::kUnreachable, "link is down");
}

TEST_P(Silence, IsBlamedOnAFirewallWhereOnlyTcpPasses) {
  a.host.settings.peer_timeout = 5s;
  net.filter = [](sim::Frame&) { return false; };
  send();
  expect_failure_at_the_limit(Fault::kUdpBlocked, "firewall drops UDP");
}

TEST_P(Silence, IsBlamedOnAFirewallWhereOnlyTheAnswersAreDropped) {
  net.filter = [&](sim::Frame& frame) { return frame.source.ip == a.host.ip(); };
  send();
  expect_failure_at_the_limit(Fault::kUdpBlocked, "firewall drops UDP");
}

TEST_P(Silence, ThatEndsBeforeTheLimitIsNoFailure) {
  b.host.state = State::kCutOff;
  send();
  net.run_for(a.host.settings.peer_timeout - 3s);
  b.host.state = State::kRunning;
  expect_delivery();
}

TEST_P(Silence, OfAPeerThatIsStoppedForAMinuteIsOneWarning) {
  b.host.state = State::kStopped;
  send();
  net.run_for(1min);
  b.host.state = State::kRunning;
  expect_delivery();
  EXPECT_TRUE(one_line_mentions(a.host.log.lines, {"h1", "h2", "e0", "stopped"}));
  EXPECT_EQ(a.host.counters.peers_stopped.value(), 1U);
}

TEST_P(Silence, WhileAllAreStoppedDoesNotCount) {
  b.host.state = State::kCutOff;  // The minute would then count against the peer.
  send();
  net.run_for(1s);
  a.host.state = b.host.state = State::kStopped;
  net.run_for(1min);
  a.host.state = b.host.state = State::kRunning;
  expect_delivery();
  EXPECT_TRUE(a.host.log.lines.empty());
}

TEST_P(Silence, OfAStoppedPeerThatIsKilledIsAFailureWithinASecond) {
  b.host.state = State::kStopped;
  send();
  net.run_for(1min);
  b.host.state = State::kDead;
  expect_failure(Fault::kDead, 0s, 1s, "has died");
}

TEST_P(Silence, OfAStoppedPeerThatIsCutOffIsAFailureAtTheLimit) {
  b.host.state = State::kStopped;
  send();
  net.run_for(1min);
  b.host.state = State::kCutOff;
  expect_failure_at_the_limit(Fault::kUnreachable, "link is down");
}

TEST_P(Silence, BehindAFirewallThatRejectsTcpIsNoDeath) {
  b.host.tcp = sim::Host::Tcp::kRejected;
  b.host.state = State::kStopped;
  send();
  net.run_for(a.host.settings.peer_timeout - 3s);
  b.host.state = State::kRunning;
  expect_delivery();
}

TEST_P(Silence, OfADeadPeerBehindAFirewallThatRejectsTcpIsAFailureWithinASecond) {
  b.host.tcp = sim::Host::Tcp::kRejected;
  b.host.state = State::kDead;
  send();
  expect_failure(Fault::kDead, 0s, 1s, "has died");
}

TEST_P(Silence, OfADeadPeerBehindAFirewallThatDropsTcpIsAFailureWithinASecond) {
  b.host.tcp = sim::Host::Tcp::kDropped;
  b.host.state = State::kDead;
  send();
  expect_failure(Fault::kDead, 0s, 1s, "has died");
}

TEST_P(Silence, WithOnlyARefusalToGoByNamesBothCausesAtTheLimit) {
  b.host.sends_icmp = false;
  b.host.state = State::kDead;
  send();
  expect_failure_at_the_limit(Fault::kRefused, "a firewall rejects that port, or it has ended");
}

TEST_P(Silence, OfAStoppedPeerWhoseAcceptQueueIsFullIsOneWarning) {
  b.host.accept_queue_full = true;
  b.host.state = State::kStopped;
  send();
  net.run_for(1min);
  b.host.state = State::kRunning;
  expect_delivery();
  EXPECT_TRUE(one_line_mentions(a.host.log.lines, {"h1", "h2", "stopped"}));
}

TEST_P(Silence, OfAPeerWhoseAcceptQueueIsFullEndsSoonAfterItIsKilled) {
  b.host.accept_queue_full = true;
  b.host.sends_icmp = false;
  b.host.state = State::kStopped;
  send();
  net.run_for(1min);
  b.host.state = State::kDead;
  expect_failure(Fault::kDead, 0s, 2s, "has died");
}

TEST_P(Silence, OfAPeerWhoseAcceptQueueIsFullEndsWhenItIsCutOff) {
  b.host.accept_queue_full = true;
  b.host.state = State::kStopped;
  send();
  net.run_for(1min);
  b.host.state = State::kCutOff;
  expect_failure_at_the_limit(Fault::kUnreachable, "link is down");
}

TEST_P(Silence, ThatWeHaveNoDescriptorToAskAboutIsBlamedOnUs) {
  a.host.out_of_descriptors = true;
  b.host.state = State::kStopped;
  send();
  expect_failure_at_the_limit(Fault::kShortage, "ulimit -n on h1");
}

TEST(FailureDetector, AHostThatHasOnlyAddressesOfOursIsNotCalledDead) {
  sim::Network net{{}};
  Node a{net.add_host()};
  sim::Host& twin = net.add_host();
  twin.own_rails = a.host.own_rails;
  const Node b{twin};
  ASSERT_TRUE(a.send(a.to(b), pattern(8, 1)));
  net.run_for(1min);
  EXPECT_EQ(a.to(b).fault(), Fault::kUnreachable);
  EXPECT_TRUE(one_line_mentions(a.failures, {"h2", "also one of h1's own", "ROCEWAY_RAILS"}));
}

TEST(FailureDetector, APeerThatComputesForAMinuteWithItsBuffersUsedUpIsNoFailure) {
  sim::for_seeds(3, [](std::uint64_t seed) {
    Pair pair;
    pair.use(endpoints_for(seed));
    Node& a = pair.a;
    Node& b = pair.b;
    b.computing = true;
    Connection& connection = a.to(b);
    std::vector<sim::Data> sent;
    while (pair.net.run_until([&] { return connection.has_room(); }, 1min)) {
      ASSERT_TRUE(a.send(connection, sent.emplace_back(pattern(100, sent.size()))));
      ASSERT_LT(sent.size(), 2000U);
    }
    EXPECT_TRUE(b.messages.empty());
    b.computing = false;
    ASSERT_TRUE(pair.net.run_until([&] { return connection.idle(); }, 1s));
    EXPECT_TRUE(b.messages == sent);
    EXPECT_TRUE(a.failures.empty() && a.host.log.lines.empty());
  });
}

TEST(FailureDetector, AHostWithNoRouteFailsAtOnceWithTheAddressesOfBoth) {
  sim::Network net{{}};
  Node a{net.add_host()};
  sim::Host& far = net.add_host();
  far.own_rails.front().address = IpAddress::parse("192.168.9.2").value();
  const Node b{far};
  EXPECT_EQ(a.to(b).fault(), Fault::kNoRoute);
  net.run_for(1ms);
  EXPECT_TRUE(one_line_mentions(a.failures, {"h1", "h2", "e0 (10.77.0.1)", "192.168.9.2"}));
}

TEST(FailureDetector, AnIdleConnectionIsSilentUntilItIsChecked) {
  Pair pair;
  ASSERT_TRUE(pair.exchange());
  pair.net.run_for(1s);
  const std::uint64_t sent = pair.a.host.counters.packets_sent.value();
  pair.b.host.state = State::kDead;
  pair.net.run_for(1min);
  EXPECT_EQ(pair.a.host.counters.packets_sent.value(), sent);
  for (int i = 0; i < 5; ++i) {
    pair.a.to(pair.b).check();
    pair.net.run_for(200ms);
  }
  EXPECT_TRUE(one_line_mentions(pair.a.failures, {"h1 has lost h2", "has died"}));
}

TEST(FailureDetector, APeerThatHasGivenUpSaysSo) {
  Pair pair;
  ASSERT_TRUE(pair.exchange());
  pair.b.to(pair.a).active_state().fail(Fault::kDevice, "on purpose");
  ASSERT_TRUE(pair.a.send(pair.a.to(pair.b), pattern(8, 1)));
  pair.net.run_for(1s);
  EXPECT_TRUE(one_line_mentions(pair.a.failures, {"h1", "h2", "e0", "given up"}));
}

}  // namespace
}  // namespace roceway::endpoint
