// Connecting, and the operations of a connection that works.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "test/endpoint/node.h"

namespace roceway::endpoint {
namespace {

using Kind = Operation::Kind;
using sim::Data;
using sim::for_seeds;
using sim::kAllFaults;
using sim::pattern;

constexpr sim::Faults kHarsh{.loss = 0.25, .duplication = 0.2, .reordering = 0.3};

void add_first_rail(sim::Host& host, const char* interface, const char* address) {
  host.own_rails.insert(host.own_rails.begin(),
                        {interface, IpAddress::parse(address).value(), 24, 4096});
}

// Whose hosts also share a network with a larger MTU, or have such a bridge each.
struct TwoRailPair {
  TwoRailPair(const sim::NetworkOptions& options, const char* first, const char* second)
      : net{options}, a{host_with(first)}, b{host_with(second)} {}
  sim::Host& host_with(const char* address) {
    sim::Host& host = net.add_host();
    add_first_rail(host, "x0", address);
    return host;
  }
  [[nodiscard]] bool exchange() { return Pair::exchange(net, a, b); }
  [[nodiscard]] static bool on_first_rail(const sim::Frame& frame) {
    return !frame.destination.ip.within(IpAddress::parse("10.77.0.0").value(), 16);
  }

  sim::Network net;
  Node a;
  Node b;
};

TEST(Handshake, NeedsOnlyOneEndToKnowTheOther) {
  for_seeds(40, [](std::uint64_t seed) {
    Pair pair{{.seed = seed, .faults = kHarsh, .ipv6 = seed % 2 == 0}};
    ASSERT_TRUE(pair.a.send(pair.a.to(pair.b), pattern(100, 1)));
    ASSERT_TRUE(pair.net.run_until([&] { return !pair.a.outcomes.empty(); }, 15s));
    EXPECT_TRUE(pair.b.messages == std::vector(1, pattern(100, 1)));
    // The confirmation may be lost, and the data still arrive.
    EXPECT_TRUE(pair.net.run_until([&] { return pair.b.to(pair.a).ready(); }, 15s));
  });
}

TEST(Handshake, MakesOneConnectionWhenBothEndsStartAtOnce) {
  for_seeds(100, [](std::uint64_t seed) {
    Pair pair{{.seed = seed, .faults = seed <= 10 ? sim::Faults{} : kHarsh}};
    static_cast<void>(pair.a.to(pair.b));
    pair.net.run_for(seed % 10 * 3us);
    ASSERT_TRUE(pair.exchange(15s));
    pair.net.run_for(1s);
    ASSERT_TRUE(pair.exchange());
    EXPECT_EQ(pair.a.host.counters.connections.value(), 1U);
    EXPECT_EQ(pair.b.host.counters.connections.value(), 1U);
  });
}

TEST(Handshake, TakesTheBestOfSeveralRails) {
  TwoRailPair pair{{}, "10.1.0.1", "10.1.0.2"};
  unsigned elsewhere = 0;
  std::size_t largest = 0;
  pair.net.filter = [&](sim::Frame& frame) {
    elsewhere += TwoRailPair::on_first_rail(frame) ? 0 : 1;
    largest = std::max(largest, frame.data.size());
    return true;
  };
  ASSERT_TRUE(pair.exchange());
  EXPECT_EQ(elsewhere, 0U);
  EXPECT_GT(largest, 4096U);
}

TEST(Handshake, PassesOverARailThatLosesLargePackets) {
  TwoRailPair pair{{}, "10.1.0.1", "10.1.0.2"};
  pair.net.filter = [](sim::Frame& frame) { return frame.data.size() < 1500; };
  EXPECT_TRUE(pair.exchange());
}

TEST(Handshake, AgreesOnOneRailWhenTheEndsPreferDifferentOnes) {
  for_seeds(60, [](std::uint64_t seed) {
    sim::Network net{{.seed = seed, .faults = kHarsh}};
    sim::Host& first = net.add_host();
    sim::Host& second = net.add_host();
    add_first_rail(first, "x0", "10.1.0.1");
    add_first_rail(second, "x0", "10.1.0.2");
    std::swap(second.own_rails[0], second.own_rails[1]);
    Node a{first};
    Node b{second};
    EXPECT_TRUE(Pair::exchange(net, a, b, 15s));
  });
}

TEST(Handshake, NeverTriesABridgeAddressThatBothHostsHave) {
  TwoRailPair pair{{}, "172.17.0.1", "172.17.0.1"};
  unsigned to_bridge = 0;
  pair.net.filter = [&](sim::Frame& frame) {
    to_bridge += TwoRailPair::on_first_rail(frame) ? 1 : 0;
    return true;
  };
  ASSERT_TRUE(pair.exchange());
  EXPECT_EQ(to_bridge, 0U);
}

TEST(Handshake, ConnectsATransportToItself) {
  for_seeds(20, [](std::uint64_t seed) {
    Pair pair{{.seed = seed, .faults = kHarsh}};
    ASSERT_TRUE(pair.a.send(pair.a.to(pair.a), pattern(5000, 1)));
    ASSERT_TRUE(pair.net.run_until([&] { return !pair.a.outcomes.empty(); }, 15s));
    EXPECT_TRUE(pair.a.messages == std::vector(1, pattern(5000, 1)));
  });
}

TEST(Handshake, WithAWrongTokenIsCountedAndGetsNoAnswer) {
  Pair pair;
  Address guess = pair.b.transport.address();
  guess.token = Token{static_cast<std::uint64_t>(guess.token) ^ 1};
  const Connection& connection = pair.a.transport.connect(guess);
  pair.net.run_for(1s);
  EXPECT_FALSE(connection.ready());
  EXPECT_GT(pair.b.host.counters.dropped_stray.value(), 0U);
  EXPECT_EQ(pair.b.host.counters.packets_sent.value(), 0U);
}

TEST(Connection, DeliversMessagesOnceAndInOrderUnderAllFaults) {
  for_seeds(8, [](std::uint64_t seed) {
    Pair pair{{.seed = seed, .faults = kAllFaults, .segmentation = seed % 2 == 0}};
    std::vector<Data> messages{Data{}, pattern(kMaxMessage, 0)};
    for (unsigned i = 0; i < 400; ++i) {
      const std::size_t limit = i % 16 == 0 ? kMaxMessage : 1200;
      messages.push_back(pattern(pair.net.generator()() % limit, i));
    }
    for (const Data& message : messages) {
      for (auto [from, to] : {std::pair{&pair.a, &pair.b}, std::pair{&pair.b, &pair.a}}) {
        Connection& connection = from->to(*to);
        ASSERT_TRUE(pair.net.run_until([&] { return connection.has_room(); }, 10s));
        ASSERT_TRUE(from->send(connection, message));
      }
    }
    pair.net.run_for(10s);
    for (const Node* node : {&pair.a, &pair.b}) {
      EXPECT_TRUE(node->messages == messages);
      EXPECT_TRUE(node->outcomes == std::vector(messages.size(), true));
      EXPECT_GT(node->host.counters.retransmissions.value(), 0U);
    }
  });
}

// h1 works on memory of h2's.
struct RemotePair : Pair {
  static constexpr std::size_t kWords = 16'384;
  using Pair::Pair;

  // On `count` words from `local_word` here and from `remote_word` there.
  void start(Kind kind, std::size_t local_word, std::size_t remote_word, std::size_t count = 1,
             std::uint64_t operand = 0, std::uint64_t compare = 0) {
    ASSERT_TRUE(net.run_until([&] { return connection.has_room(); }, 10s));
    Operation& operation = *connection.prepare(
        kind, std::as_writable_bytes(std::span{local}.subspan(local_word, count)), local_key);
    operation.key = remote_key->pack();
    operation.remote_address = address_of(remote.data()) + 8 * remote_word;
    operation.operand = operand;
    operation.compare = compare;
    operation.callback = a.recorder();
    connection.submit(operation);
  }
  [[nodiscard]] bool settle() {
    return net.run_until([&] { return connection.idle(); }, 10s);
  }

  std::vector<std::uint64_t> local = std::vector<std::uint64_t>(kWords);
  std::vector<std::uint64_t> remote = local;
  Registration* local_key =
      a.memory.add(std::as_writable_bytes(std::span{local}), device::Access::kLocalWrite);
  Registration* remote_key =
      b.memory.add(std::as_writable_bytes(std::span{remote}), device::Access::kAll);
  Connection& connection = a.to(b);
};

TEST(Connection, AReadSeesTheLastOfTheWritesBeforeItUnderAllFaults) {
  for_seeds(20, [](std::uint64_t seed) {
    RemotePair pair{{.seed = seed, .faults = kAllFaults}};
    constexpr std::size_t kCount = 4000;
    std::iota(pair.local.begin(), pair.local.end(), 1);
    for (std::size_t i = 0; i < 10; ++i) pair.start(Kind::kWrite, i, 0, kCount);
    pair.start(Kind::kRead, 8000, 0, kCount);
    ASSERT_TRUE(pair.settle());
    EXPECT_TRUE(std::equal(&pair.local[9], &pair.local[9 + kCount], &pair.local[8000]));
    EXPECT_TRUE(std::equal(&pair.local[9], &pair.local[9 + kCount], pair.remote.begin()));
    EXPECT_EQ(pair.remote[kCount], 0U);
  });
}

TEST(Connection, AppliesAtomicsOnceAndInOrderUnderAllFaults) {
  for_seeds(20, [](std::uint64_t seed) {
    RemotePair pair{{.seed = seed, .faults = kAllFaults}};
    constexpr std::uint64_t kCount = 300;
    for (std::uint64_t i = 0; i < kCount; i += 2) {
      pair.start(Kind::kFetchAdd, i, 0, 1, 1);
      pair.start(Kind::kCompareSwap, i + 1, 0, 1, i + 2, i + 1);
    }
    ASSERT_TRUE(pair.settle());
    EXPECT_EQ(pair.remote[0], kCount);
    for (std::uint64_t i = 0; i < kCount; ++i) ASSERT_EQ(pair.local[i], i);
  });
}

TEST(Connection, AFlushEndsAfterAllBeforeItAndWaitsForNothingLater) {
  for_seeds(20, [](std::uint64_t seed) {
    RemotePair pair{{.seed = seed, .faults = kAllFaults}};
    if (seed % 2 == 0) {
      ASSERT_TRUE(pair.net.run_until([&] { return pair.connection.ready(); }, 10s));
    }
    for (std::size_t i = 0; i < 5; ++i) pair.start(Kind::kWrite, 0, 0, 1000);
    Callback flushed;
    flushed.done = [](void* node, bool ok) { static_cast<Node*>(node)->outcomes.push_back(!ok); };
    flushed.done_argument = &pair.a;
    pair.connection.flush(flushed);
    pair.start(Kind::kWrite, 0, 0);
    ASSERT_TRUE(pair.settle());
    EXPECT_TRUE(pair.a.outcomes == (std::vector{true, true, true, true, true, false, true}));
  });
}

TEST(Connection, AFencedWriteCarriesWhatTheReadBeforeItFetched) {
  for_seeds(20, [](std::uint64_t seed) {
    RemotePair pair{{.seed = seed, .faults = kAllFaults}};
    std::iota(pair.remote.begin(), pair.remote.end(), 1);
    pair.start(Kind::kRead, 0, 0, 2000);
    pair.connection.fence();
    pair.start(Kind::kWrite, 0, 2000, 2000);
    ASSERT_TRUE(pair.settle());
    EXPECT_TRUE(std::equal(&pair.remote[0], &pair.remote[2000], &pair.remote[2000]));
  });
}

TEST(Connection, AWriteOutOfRangeTouchesNothingAndFailsBothEnds) {
  RemotePair pair;
  pair.local[0] = 7;
  pair.start(Kind::kWrite, 0, RemotePair::kWords - 1, 2);
  pair.start(Kind::kWrite, 0, 0);
  ASSERT_TRUE(pair.settle());
  EXPECT_TRUE(pair.a.outcomes == std::vector(2, false));
  EXPECT_TRUE(pair.remote == std::vector<std::uint64_t>(RemotePair::kWords));
  EXPECT_TRUE(sim::one_line_mentions(pair.a.failures, {"h1", "h2", "e0", "key or range"}));
  EXPECT_TRUE(sim::one_line_mentions(pair.b.failures, {"h1", "h2", "e0", "key or range"}));
}

}  // namespace
}  // namespace roceway::endpoint
