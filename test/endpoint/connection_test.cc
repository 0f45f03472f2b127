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

TEST(Handshake, NeedsOnlyOneEndToKnowTheOther) {
  for_seeds(40, [](std::uint64_t seed) {
    Pair pair{{.seed = seed, .faults = kHarsh, .ipv6 = seed % 2 == 0}};
    pair.use(endpoints_for(seed));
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
    pair.use(EndpointUse::kRc);
    static_cast<void>(pair.a.to(pair.b));
    pair.net.run_for(seed % 10 * 3us);
    ASSERT_TRUE(pair.exchange(15s));
    pair.net.run_for(1s);
    ASSERT_TRUE(pair.exchange());
    EXPECT_EQ(pair.a.host.counters.rc_connections.value(), 1U);
    EXPECT_EQ(pair.b.host.counters.rc_connections.value(), 1U);
  });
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
  for_seeds(9, [](std::uint64_t seed) {
    Pair pair{{.seed = seed, .faults = kAllFaults, .segmentation = seed % 2 == 0}};
    pair.use(endpoints_for(seed));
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

TEST(Connection, AReadSeesTheLastOfTheWritesBeforeItUnderAllFaults) {
  for_seeds(20, [](std::uint64_t seed) {
    RemotePair pair{{.seed = seed, .faults = kAllFaults}};
    constexpr std::size_t kCount = 4000;
    std::iota(pair.local.begin(), pair.local.end(), 1);
    for (std::size_t i = 0; i < 10; ++i) pair.start(Kind::kWrite, i, 0, kCount);
    pair.start(Kind::kRead, 8000, 0, kCount);
    ASSERT_TRUE(pair.run_until_idle());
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
    ASSERT_TRUE(pair.run_until_idle());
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
    pair.connection.request_ack();
    pair.start(Kind::kWrite, 0, 0);
    ASSERT_TRUE(pair.run_until_idle());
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
    ASSERT_TRUE(pair.run_until_idle());
    EXPECT_TRUE(std::equal(&pair.remote[0], &pair.remote[2000], &pair.remote[2000]));
  });
}

TEST(Connection, HasEveryAtomicInBothWidths) {
  RemotePair pair;
  pair.remote[0] = 0xf0f0'0000'ffff'ffff;
  pair.start(Kind::kFetchAnd, 0, 0, 1, 0xff00'ffff'ffff'ffff);
  pair.start(Kind::kFetchOr, 1, 0, 1, 0x000f'0000'0000'0000);
  pair.start(Kind::kFetchXor, 2, 0, 1, 0xffff'0000'0000'0000);
  Operation& narrow = *pair.connection.prepare(Kind::kFetchAdd, 4);
  narrow.key = pair.remote_key->pack();
  narrow.remote_address = address_of(pair.remote.data());
  narrow.operand = 2;
  pair.connection.submit(narrow);
  pair.start(Kind::kSwap, 3, 0, 1, 5);
  ASSERT_TRUE(pair.run_until_idle());
  EXPECT_EQ(pair.local[0], 0xf0f0'0000'ffff'ffffU);
  EXPECT_EQ(pair.local[1], 0xf000'0000'ffff'ffffU);
  EXPECT_EQ(pair.local[2], 0xf00f'0000'ffff'ffffU);
  EXPECT_EQ(pair.local[3], 0x0ff0'0000'0000'0001U);
  EXPECT_EQ(pair.remote[0], 5U);
}

TEST(Connection, ServesOneSidedOperationsWhileItsProgramComputes) {
  for_seeds(3, [](std::uint64_t seed) {
    RemotePair pair{{.seed = seed}};
    pair.b.computing = true;
    pair.local[0] = 40;
    pair.start(Kind::kWrite, 0, 0);
    pair.start(Kind::kFetchAdd, 1, 0, 1, 2);
    pair.start(Kind::kRead, 2, 0);
    ASSERT_TRUE(pair.run_until_idle());
    EXPECT_EQ(pair.local[2], 42U);
  });
}

TEST(Connection, AnAccessOutOfRangeTouchesNothingAndFailsBothEnds) {
  for_seeds(9, [](std::uint64_t seed) {
    RemotePair pair{{.seed = seed}};
    pair.local[0] = 7;
    const Kind kind = std::array{Kind::kWrite, Kind::kRead, Kind::kSwap}.at((seed - 1) / 3);
    kind == Kind::kSwap ? pair.start(kind, 0, RemotePair::kWords)
                        : pair.start(kind, 0, RemotePair::kWords - 1, 2);
    pair.start(Kind::kWrite, 0, 0);
    ASSERT_TRUE(pair.run_until_idle());
    pair.net.run_for(1s);
    EXPECT_TRUE(pair.a.outcomes == std::vector(2, false));
    EXPECT_TRUE(pair.remote == std::vector<std::uint64_t>(RemotePair::kWords));
    EXPECT_TRUE(sim::one_line_mentions(pair.a.failures, {"h1", "h2", "e0", "key or range"}));
    EXPECT_TRUE(sim::one_line_mentions(pair.b.failures, {"h1", "h2", "e0", "key or range"}));
  });
}

}  // namespace
}  // namespace roceway::endpoint
