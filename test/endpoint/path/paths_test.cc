// Finding paths and their MTUs, and losing them.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "endpoint/rc/striping.h"
#include "test/endpoint/node.h"

namespace roceway::endpoint {
namespace {

using sim::for_seeds;
using sim::one_line_mentions;
using sim::pattern;

// A pair whose hosts also have an interface that is listed first, with a larger MTU.
struct OddPair {
  OddPair(const char* first, const char* second) : a{host_with(first)}, b{host_with(second)} {
    net.filter = [this](sim::Frame& frame) {
      const bool odd = rail_of(frame) != 0;
      ++(odd ? on_odd : on_e0);
      return !odd || odd_works;
    };
  }
  sim::Host& host_with(const char* address) {
    sim::Host& host = net.add_host();
    host.own_rails.insert(host.own_rails.begin(),
                          {"x0", IpAddress::parse(address).value(), 24, 4096});
    return host;
  }
  [[nodiscard]] bool exchange(Duration limit = 10s) { return Pair::exchange(net, a, b, limit); }

  sim::Network net{{}};
  Node a;
  Node b;
  bool odd_works = true;
  unsigned on_odd = 0;
  unsigned on_e0 = 0;
};

// Keeps both directions busy. Returns the longest time that an exchange took.
Duration keep_busy(Pair& pair, Duration time) {
  Duration longest{};
  for (const Instant end = pair.net.now() + time; pair.net.now() < end; pair.net.run_for(20ms)) {
    const Instant start = pair.net.now();
    if (!pair.exchange(30s)) return Duration::max();
    longest = std::max(longest, pair.net.now() - start);
  }
  return longest;
}

TEST(Paths, TheOneWithTheLargerMtuCarriesTheMessages) {
  OddPair pair{"10.1.0.1", "10.1.0.2"};
  ASSERT_TRUE(pair.exchange());
  pair.net.run_for(50ms);
  pair.on_e0 = 0;
  ASSERT_TRUE(pair.exchange());
  EXPECT_EQ(pair.on_e0, 0U);
}

TEST(Paths, TheFirstMessageDoesNotWaitForOneThatLeadsNowhere) {
  OddPair pair{"10.8.0.1", "10.8.0.2"};
  pair.odd_works = false;
  EXPECT_TRUE(pair.exchange(1ms));
  EXPECT_GT(pair.on_odd, 0U);
  pair.net.run_for(5s);
  EXPECT_TRUE(pair.a.host.log.lines.empty());
}

TEST(Paths, ABridgeAddressThatBothHostsHaveIsNeverTried) {
  OddPair pair{"172.18.0.1", "172.18.0.1"};
  ASSERT_TRUE(pair.exchange());
  EXPECT_EQ(pair.on_odd, 0U);
}

TEST(Paths, OneThatDoesNotFitThePublishedAddressIsFoundToo) {
  sim::Network net{{}};
  const auto crowded = [&]() -> sim::Host& {
    sim::Host& host = add_host(net, 12);
    host.own_rails.back().speed = 100'000;
    for (fabric::Rail& rail : std::span{host.own_rails}.first(11)) rail.speed = 1000;
    return host;
  };
  Node a{crowded()};
  Node b{crowded()};
  std::array<std::byte, Address::kSize> published{};
  b.transport.address().encode(published);
  Connection& connection = a.transport.connect(Address::decode(published, {}));
  net.run_for(50ms);
  unsigned rail = 0;
  net.filter = [&](sim::Frame& frame) { return (rail = rail_of(frame), true); };
  ASSERT_TRUE(a.send(connection, pattern(8, 1)));
  EXPECT_EQ(rail, 11U);
}

TEST(Paths, SmallMessagesTakeTheQuickest) {
  for (const unsigned slow : {0U, 1U}) {
    Pair pair{{}, 2};
    std::vector<sim::Frame> late;
    unsigned on_slow = 0;
    pair.net.filter = [&](sim::Frame& frame) {
      if (rail_of(frame) != slow) return true;
      ++on_slow;
      late.push_back(frame);
      return false;
    };
    const auto run = [&] {
      for (int i = 0; i < 100; ++i) {
        pair.net.run_for(100us);
        for (sim::Frame& frame : std::exchange(late, {})) pair.net.inject(std::move(frame));
      }
    };
    for (unsigned round = 0; round < 2; ++round) {
      on_slow = 0;
      for (unsigned i = 0; i < 70; ++i)
        ASSERT_TRUE(pair.a.send(pair.a.to(pair.b), pattern(1024, i)));
      run();
    }
    EXPECT_EQ(pair.a.host.counters.rc_connections.value(), 2U);
    EXPECT_EQ(pair.b.messages.size(), 140U);
    EXPECT_EQ(on_slow, 0U);
  }
}

TEST(Paths, ASilentMtuLimitIsFoundAtFirstContact) {
  for_seeds(3, [](std::uint64_t seed) {
    Pair pair{{.mtu = 4096}};
    pair.use(endpoints_for(seed));
    std::size_t largest = 0;
    pair.net.filter = [&](sim::Frame& frame) {
      if (frame.data.size() < 1472) largest = std::max(largest, frame.data.size());
      return frame.data.size() < 1472;
    };
    EXPECT_LT(keep_busy(pair, 5s), 400ms);
    EXPECT_GT(largest, 1000U);
    EXPECT_TRUE(
        one_line_mentions(pair.a.host.log.lines, {"h2", "e0", "from 4096 to 1408", "switch"}));
    EXPECT_EQ(pair.a.host.counters.mtu_reductions.value(), 1U);
  });
}

TEST(Paths, TheMtuFollowsAPathThatNarrowsAndWidens) {
  for_seeds(3, [](std::uint64_t seed) {
    Pair pair{{.mtu = 4096}};
    pair.use(endpoints_for(seed));
    ASSERT_LT(keep_busy(pair, 500ms), 10ms);
    std::size_t limit = 1472;
    unsigned large = 0;
    pair.net.filter = [&](sim::Frame& frame) {
      large += frame.data.size() > 2500 && frame.data.size() < 4000 ? 1 : 0;
      return frame.data.size() < limit;
    };
    EXPECT_LT(keep_busy(pair, 2s), 1s);
    EXPECT_TRUE(one_line_mentions(pair.a.host.log.lines, {"from 4096 to 1408"}));
    limit = 9000;
    large = 0;
    EXPECT_LT(keep_busy(pair, 10s), 100ms);
    EXPECT_GT(large, 100U);
  });
}

// An end that sends nothing has no reason of its own to try the full size again.
TEST(Paths, AQueuePairOpensThoughOnlyTheIdleEndHasSeenThePathNarrow) {
  for_seeds(8, [](std::uint64_t seed) {
    const bool has_healed = seed % 2 == 0;
    Pair pair{{.seed = seed, .mtu = 4096}};
    pair.use(EndpointUse::kUd);
    ASSERT_TRUE(pair.exchange());
    pair.net.run_for(100ms);
    pair.net.filter = [](const sim::Frame& frame) { return frame.data.size() < 1472; };
    ASSERT_TRUE(pair.b.send(pair.b.to(pair.a), sim::pattern(5000, seed)));
    pair.net.run_for(3s);
    ASSERT_EQ(pair.b.host.counters.mtu_reductions.value(), 1U);
    ASSERT_EQ(pair.a.host.counters.mtu_reductions.value(), 0U);

    if (has_healed) pair.net.filter = nullptr;
    pair.use(EndpointUse::kRc);
    Connection& connection = pair.a.to(pair.b);
    const sim::Data message = sim::pattern(20'000, seed);
    ASSERT_TRUE(pair.a.send(connection, message));
    EXPECT_TRUE(pair.net.run_until([&] { return connection.idle(); }, 2s));
    EXPECT_TRUE(pair.b.messages.back() == message);
    pair.net.run_for(2s);
    EXPECT_LE(pair.a.host.counters.rc_connections.value(), 3U);
    EXPECT_EQ(pair.a.host.counters.mtu_reductions.value(), has_healed ? 0U : 1U);
  });
}

TEST(Paths, TrafficLeavesASilentRailWithinASecondAndTakesItBack) {
  for_seeds(6, [](std::uint64_t seed) {
    Pair pair{{.seed = seed}, 2};
    pair.use(endpoints_for(seed));
    ASSERT_LT(keep_busy(pair, 500ms), 10ms);
    bool cut = true;
    unsigned on_first = 0;
    pair.net.filter = [&](sim::Frame& frame) {
      on_first += rail_of(frame) == 0 && frame.data.size() > 1000 ? 1 : 0;
      const bool one_way = seed > 3 && frame.source.ip == pair.a.host.ip();
      return !cut || rail_of(frame) != 0 || one_way;
    };
    EXPECT_LT(keep_busy(pair, 3s), 1s);
    std::vector<std::string>& lines = pair.a.host.log.lines;
    EXPECT_TRUE(
        one_line_mentions(lines, {"h1 has lost its path to h2 over e0", "goes on over e1"}));
    lines.clear();
    cut = false;
    EXPECT_LT(keep_busy(pair, 2s), 10ms);
    EXPECT_TRUE(one_line_mentions(lines, {"h1 has its path to h2 over e0", "back"}));
    on_first = 0;
    EXPECT_LT(keep_busy(pair, 200ms), 10ms);
    EXPECT_GT(on_first, 50U);
    EXPECT_EQ(pair.a.host.counters.failovers.value(), 1U);
    EXPECT_EQ(pair.a.host.counters.recoveries.value(), 1U);
  });
}

TEST(Paths, AConnectionThatSleptFindsAnotherWhenItsOwnHasGone) {
  Pair pair{{}, 2};
  ASSERT_TRUE(pair.exchange());
  pair.net.run_for(5s);
  ASSERT_TRUE(pair.a.to(pair.b).inactive());
  pair.net.filter = [](sim::Frame& frame) { return rail_of(frame) != 0; };
  EXPECT_TRUE(pair.exchange(1s));
}

TEST(Paths, AStoppedPeerCostsNoRail) {
  Pair pair{{}, 2};
  ASSERT_LT(keep_busy(pair, 500ms), 10ms);
  pair.b.host.state = sim::Host::State::kStopped;
  ASSERT_TRUE(pair.a.send(pair.a.to(pair.b), pattern(5000, 1)));
  pair.net.run_for(3s);
  pair.b.host.state = sim::Host::State::kRunning;
  EXPECT_LT(keep_busy(pair, 1s), 300ms);
  EXPECT_TRUE(pair.a.host.log.lines.empty());
}

TEST(Paths, WithNoneLeftTheFailureListsEachAndItsFate) {
  Pair pair{{}, 3};
  pair.net.filter = [](sim::Frame& frame) { return rail_of(frame) != 2; };
  ASSERT_LT(keep_busy(pair, 500ms), 10ms);
  pair.b.host.state = sim::Host::State::kCutOff;
  const Instant start = pair.net.now();
  EXPECT_FALSE(pair.exchange(1min));
  EXPECT_GE(pair.net.now() - start, pair.a.host.settings.peer_timeout - 1s);
  EXPECT_TRUE(one_line_mentions(pair.a.failures,
                                {"e0 (10.77.0.1 to 10.77.0.2:24791): it has stopped answering",
                                 "e1 (10.1.0.1 to 10.1.0.2:24791): it has stopped answering",
                                 "e2 (10.2.0.1 to 10.2.0.2:24791): it has never answered"}));
}

TEST(Paths, ADatagramFromAnAddressThatThePeerDoesNotHaveIsDropped) {
  sim::Network net{{}};
  Node a{net.add_host()};
  Node b{net.add_host()};
  sim::Host& other = net.add_host();
  other.next_random = {static_cast<std::uint64_t>(a.transport.address().token)};
  ASSERT_TRUE(Pair::exchange(net, a, b));
  Node impostor{other};
  ASSERT_EQ(impostor.transport.address().token, a.transport.address().token);
  ASSERT_TRUE(impostor.send(impostor.to(b), pattern(8, 1)));
  net.run_for(1s);
  EXPECT_FALSE(impostor.to(b).ready());
  EXPECT_EQ(b.messages.size(), 1U);
  EXPECT_GT(b.host.counters.dropped_stray.value(), 0U);
}

TEST(Striping, LargeWritesAndReadsUseAllRailsAndKeepTheirOrder) {
  for_seeds(6, [](std::uint64_t seed) {
    RemotePair pair{{.seed = seed, .faults = {.loss = 0.01, .reordering = 0.02}, .mtu = 4096}, 3};
    pair.use(EndpointUse::kRc);
    ASSERT_LT(keep_busy(pair, 1s), 100ms);
    std::array<std::size_t, 3> bytes{};
    pair.net.filter = [&](sim::Frame& frame) {
      return (bytes.at(rail_of(frame)) += frame.data.size(), true);
    };
    constexpr std::size_t kCount = 30'000;
    std::iota(pair.local.begin(), pair.local.end(), 1);
    for (std::size_t i = 0; i < 4; ++i) pair.start(Operation::Kind::kWrite, i, 0, kCount);
    pair.start(Operation::Kind::kWrite, 0, kCount - 1);
    pair.start(Operation::Kind::kRead, 32'000, 0, kCount);
    ASSERT_TRUE(pair.run_until_idle());
    EXPECT_TRUE(std::equal(&pair.local[3], &pair.local[2 + kCount], &pair.local[32'000]));
    EXPECT_EQ(pair.local[32'000 + kCount - 1], 1U);
    EXPECT_GT(std::ranges::min(bytes), 50'000U);
  });
}

// Rails of fixed rates, in bytes a nanosecond, carry transfers of 1 MiB, `depth` at a time. Returns
// the rate of all together.
double striped_rate(const std::vector<double>& speeds, std::size_t depth) {
  struct Part {
    Instant end;
    std::size_t rail = 0;
    std::size_t size = 0;
  };
  constexpr std::size_t kSize = 1 << 20;
  constexpr std::size_t kTotal = 400 * kSize;
  std::vector<Rate> rates(speeds.size());
  std::vector<Rate*> pointers;
  pointers.reserve(rates.size());
  for (Rate& rate : rates) pointers.push_back(&rate);
  std::vector<Instant> free_at(speeds.size());
  std::deque<Part> parts;  // The parts are retired in the order of their start.
  Instant now{1s};
  for (std::size_t started = 0, retired = 0; retired < kTotal;) {
    std::array<std::size_t, kMostStripes> shares{};
    if (started < kTotal && started / kSize < retired / kSize + depth) {
      divide(now, kSize - started % kSize, pointers, shares);
    }
    for (std::size_t i = 0; i < speeds.size(); ++i) {
      if (shares.at(i) == 0) continue;
      const Duration takes{
          static_cast<Duration::rep>(static_cast<double>(shares.at(i)) / speeds[i])};
      free_at[i] = std::max(free_at[i], now) + takes;
      parts.push_back({free_at[i], i, shares.at(i)});
      rates[i].on_posted(now, shares.at(i));
      started += shares.at(i);
    }
    if (shares != decltype(shares){}) continue;
    Part& next = *std::ranges::min_element(parts, {}, &Part::end);
    now = std::exchange(next.end, kNever);
    rates[next.rail].on_carried(now, next.size);
    for (; !parts.empty() && parts.front().end == kNever; parts.pop_front())
      retired += parts.front().size;
  }
  return kTotal / static_cast<double>((now - Instant{1s}).count());
}

TEST(Striping, GivesEachRailItsShareAndLetsNoneSlowAnother) {
  for (const std::size_t depth : {1, 4}) {
    EXPECT_GT(striped_rate({0.25, 0.25}, depth), 0.49);
    EXPECT_GT(striped_rate({1, 2, 3}, depth), 5.4);
    EXPECT_GT(striped_rate({0.025, 0.25}, depth), 0.26);
    EXPECT_GT(striped_rate({2.5, 0.025}, depth), 2.45);
  }
}

}  // namespace
}  // namespace roceway::endpoint
