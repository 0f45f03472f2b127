// One rank, and a host with many.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "test/endpoint/node.h"

namespace roceway::endpoint {
namespace {

using sim::pattern;

class Crowd : public testing::Test {
 protected:
  static constexpr std::size_t kRanks = 64;

  Crowd() {
    for (std::size_t i = 0; i < kRanks; ++i) ranks_.emplace_back(far_);
    far_.add_wakeups = [this](Wakeups& wakeups) {
      for (std::size_t i = 0; i < running_; ++i) ranks_[i].transport.add_wakeups(wakeups);
    };
    far_.step = [this] {
      unsigned events = 0;
      for (std::size_t i = 0; i < running_; ++i) events += ranks_[i].transport.progress();
      return events != 0;
    };
  }

  void send_to_all() {
    for (const Node& rank : ranks_) ASSERT_TRUE(hub_.send(hub_.to(rank), pattern(100, 1)));
  }
  [[nodiscard]] bool all_have_one() const {
    return std::ranges::all_of(ranks_, [](const Node& rank) { return rank.messages.size() == 1; });
  }
  [[nodiscard]] std::uint64_t packets() const { return hub_.host.counters.packets_sent.value(); }

  sim::Network net_{{.mtu = 1408}};
  Node hub_{net_.add_host()};
  sim::Host& far_ = net_.add_host();
  std::deque<Node> ranks_;
  std::size_t running_ = kRanks;  // The ranks beyond this number get no processor.
};

TEST_F(Crowd, FirstContactProbesTheHostOnceAndNotEachRank) {
  send_to_all();
  ASSERT_TRUE(net_.run_until([&] { return all_have_one(); }, 5ms));
  net_.run_for(100ms);
  EXPECT_LE(packets(), kRanks + 8);
}

TEST_F(Crowd, RanksThatDoNotRunForSecondsAreNotFloodedOrGivenUp) {
  running_ = 1;
  send_to_all();
  net_.run_for(3s);
  EXPECT_LE(packets(), 24 * kRanks);
  running_ = kRanks;
  EXPECT_TRUE(net_.run_until([&] { return all_have_one(); }, 500ms));
  EXPECT_TRUE(hub_.failures.empty());
  EXPECT_TRUE(hub_.host.log.lines.empty());
}

TEST(StoppedCrowd, CostsBoundedQuestionsAndHidesNoDeath) {
  constexpr std::size_t kStopped = 4 * ProbeQueue::kMostAdmitted;
  sim::Network net{{.mtu = 1408}};
  Node hub{net.add_host()};
  sim::Host& far = net.add_host();
  std::deque<Node> ranks;
  for (std::size_t i = 0; i < kStopped; ++i) ranks.emplace_back(far);
  Node mortal{net.add_host()};
  far.step = [&] {
    unsigned events = 0;
    for (Node& rank : ranks) events += rank.transport.progress();
    return events != 0;
  };
  for (Node& rank : ranks) ASSERT_TRUE(Pair::exchange(net, hub, rank));
  net.run_for(100ms);

  far.state = sim::Host::State::kStopped;
  for (const Node& rank : ranks) ASSERT_TRUE(hub.send(hub.to(rank), pattern(100, 1)));
  std::size_t most = 0;
  for (int tenth = 0; tenth < 600; ++tenth, net.run_for(100ms)) {
    most = std::max(most, hub.host.open_inquiries);
  }
  EXPECT_LE(most, 2 * ProbeQueue::kMostAdmitted + 8);
  EXPECT_EQ(hub.host.counters.peers_stopped.value(), kStopped);
  EXPECT_TRUE(hub.failures.empty());

  mortal.host.state = sim::Host::State::kDead;
  ASSERT_TRUE(hub.send(hub.to(mortal), pattern(100, 1)));
  EXPECT_TRUE(net.run_until([&] { return hub.failures.size() == 1; }, 30s));
  far.state = sim::Host::State::kRunning;
  const auto has_two = [](const Node& rank) { return rank.messages.size() == 2; };
  EXPECT_TRUE(net.run_until([&] { return std::ranges::all_of(ranks, has_two); }, 2s));
}

TEST_F(Crowd, AHealthyLinkCountsNoTimeouts) {
  // Over UD at first, and then over RC. No message is answered.
  for (std::size_t round = 0; round < 200; ++round) {
    for (std::size_t i = 0; i < 8; ++i) {
      ASSERT_TRUE(hub_.send(hub_.to(ranks_[i]), pattern(8 << (round * i % 12), round)));
    }
    net_.run_for(round % 4 * 30ms);
  }
  net_.run_for(1s);
  EXPECT_EQ(hub_.host.counters.rc_connections.value(), 8U);
  EXPECT_EQ(hub_.host.counters.timeouts.value() + far_.counters.timeouts.value(), 0U);
}

TEST_F(Crowd, ARankThatLeavesGivesBackItsQueuePairAndItsActiveState) {
  Connection& connection = hub_.to(ranks_.front());
  for (int i = 0; i < 40; ++i) ASSERT_TRUE(Pair::exchange(net_, hub_, ranks_.front()));
  net_.run_for(100ms);
  ASSERT_EQ(hub_.host.counters.rc_connections.value(), 1U);
  running_ = 0;  // The rank does not even confirm the close.
  connection.on_goodbye();
  EXPECT_TRUE(net_.run_until([&] { return connection.inactive(); }, 3s));
  EXPECT_TRUE(hub_.failures.empty());
}

TEST_F(Crowd, ARankThatHasNeverAnsweredIsNotSaidToBeLost) {
  ASSERT_TRUE(Pair::exchange(net_, hub_, ranks_.front()));
  far_.state = sim::Host::State::kCutOff;
  ASSERT_TRUE(hub_.send(hub_.to(ranks_.back()), pattern(100, 1)));
  ASSERT_TRUE(net_.run_until([&] { return !hub_.failures.empty(); }, 30s));
  EXPECT_NE(hub_.failures.front().find("cannot reach"), std::string::npos);
}

}  // namespace
}  // namespace roceway::endpoint
