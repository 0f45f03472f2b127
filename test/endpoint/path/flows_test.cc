// Several flows on a rail: leaving a silent one, and spreading large transfers.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <set>

#include "endpoint/rc/striping.h"
#include "test/endpoint/fickle_rails.h"
#include "wire/icrc.h"

namespace roceway::endpoint {
namespace {

using sim::for_seeds;
using sim::pattern;

sim::Host& routed_host(sim::Network& net, bool with_nic = false) {
  sim::Host& host = add_host(net, 1, with_nic);
  host.own_rails.front().prefix = 32;
  host.has_default_route = true;
  return host;
}

// h1 and h2, with one rail each and two spines between them.
struct Fabric {
  explicit Fabric(std::uint64_t seed, bool with_nics = false)
      : net{{.seed = seed, .mtu = 4096}},
        a{routed_host(net, with_nics)},
        b{routed_host(net, with_nics)} {
    net.spines.resize(2);
  }

  void use(EndpointUse use) { a.host.settings.endpoints = b.host.settings.endpoints = use; }
  void silence_the_busier_spine() {
    std::ranges::max_element(net.spines, {}, &sim::Spine::bytes)->silent = true;
  }
  // The longest time that `step` takes, when it is repeated for `time`.
  template <typename Step>
  Duration longest_of(Duration time, Step step) {
    Duration longest{};
    for (const Instant end = net.now() + time; net.now() < end; net.run_for(50ms)) {
      const Instant start = net.now();
      if (!step()) return Duration::max();
      longest = std::max(longest, net.now() - start);
    }
    return longest;
  }
  Duration exchange_for(Duration time) {
    return longest_of(time, [this] { return Pair::exchange(net, a, b); });
  }
  // h1 writes all of `local` to h2, or reads it from there. Returns whether both then agree.
  bool transfer(Operation::Kind kind) {
    sim::Data& source = kind == Operation::Kind::kRead ? remote : local;
    for (std::size_t at = 0; at < kSize; at += 4096) source[at] = std::byte(++transfers % 251);
    Connection& connection = a.to(b);
    Operation& operation = *connection.prepare(kind, local, local_key);
    operation.key = remote_key->pack();
    operation.remote_address = address_of(remote.data());
    connection.submit(operation);
    return net.run_until([&] { return connection.idle(); }, 10s) && local == remote;
  }
  void spread(Operation::Kind kind) {
    for (int i = 0; i < 12; ++i) ASSERT_TRUE(transfer(kind));
  }
  [[nodiscard]] std::uint64_t total(Counter Counters::*counter) const {
    return (a.host.counters.*counter).value() + (b.host.counters.*counter).value();
  }

  static constexpr std::size_t kSize = std::size_t{1} << 20;
  sim::Network net;
  Node a;
  Node b;
  sim::Data local = sim::Data(kSize);
  sim::Data remote = local;
  Registration* local_key = a.memory.add(local, device::Access::kLocalWrite);
  Registration* remote_key = b.memory.add(remote, device::Access::kAll);
  unsigned transfers = 0;
};

TEST(Flows, ASilentSpineCostsLessThanASecondAndNoRail) {
  for_seeds(schedule_count(48), [](std::uint64_t seed) {
    Fabric fabric{seed, seed % 2 == 0};
    fabric.use(endpoints_for(seed));
    ASSERT_LT(fabric.exchange_for(500ms), 10ms);
    fabric.silence_the_busier_spine();
    EXPECT_LT(fabric.exchange_for(2s), 1s);
    EXPECT_LT(fabric.exchange_for(1s), 10ms);
    EXPECT_GT(fabric.total(&Counters::flow_changes), 0U);
    EXPECT_EQ(fabric.total(&Counters::failovers), 0U);
    EXPECT_TRUE(fabric.a.host.log.lines.empty());
  });
}

TEST(Flows, FirstContactFindsItsWayPastASilentSpine) {
  for_seeds(schedule_count(48), [](std::uint64_t seed) {
    Fabric fabric{seed, seed % 2 == 0};
    fabric.use(endpoints_for(seed));
    fabric.net.spines.front().silent = true;
    ASSERT_TRUE(fabric.a.send(fabric.a.to(fabric.b), pattern(8, 1)));
    EXPECT_TRUE(fabric.net.run_until([&] { return !fabric.b.messages.empty(); }, 1s));
    EXPECT_LT(fabric.exchange_for(2s), 1s);
    EXPECT_LT(fabric.exchange_for(500ms), 10ms);
  });
}

TEST(Flows, AConnectionThatSleepsKeepsTheFlowsThatItHasFound) {
  for_seeds(8, [](std::uint64_t seed) {
    Fabric fabric{seed};
    ASSERT_LT(fabric.exchange_for(10ms), 10ms);
    fabric.silence_the_busier_spine();
    fabric.use(EndpointUse::kUd);
    ASSERT_LT(fabric.exchange_for(10ms), 1s);
    fabric.net.run_for(5s);
    ASSERT_TRUE(fabric.a.to(fabric.b).inactive());
    EXPECT_LT(fabric.exchange_for(10ms), 10ms);
  });
}

// The NICs behave like Soft-RoCE, where a flow label does not change the source port.
TEST(Flows, ANicWhoseDatagramsCannotMoveKeepsItsRailByNewQueuePairs) {
  for_seeds(schedule_count(16), [](std::uint64_t seed) {
    Fabric fabric{seed, true};
    ASSERT_LT(fabric.exchange_for(500ms), 10ms);
    std::size_t on_nics = 0;
    fabric.net.filter = [&](sim::Frame& frame) {
      if (frame.destination.port != wire::kRocePort) return true;
      on_nics += frame.data.size();
      return frame.data.front() != std::byte{static_cast<std::uint8_t>(wire::Opcode::kDatagram)};
    };
    fabric.silence_the_busier_spine();
    EXPECT_LT(fabric.exchange_for(3s), 1s);
    on_nics = 0;
    EXPECT_LT(fabric.exchange_for(10ms), 10ms);
    EXPECT_GE(on_nics, 8000U);
    EXPECT_EQ(fabric.total(&Counters::failovers), 0U);
  });
}

TEST(Flows, EveryRankOfAHostGetsPastASilentSpineWithinASecond) {
  for_seeds(3, [](std::uint64_t seed) {
    sim::Network net{{.seed = seed}};
    net.spines.resize(2);
    Node hub{routed_host(net)};
    sim::Host& far = routed_host(net);
    std::deque<Node> ranks;
    for (int i = 0; i < 24; ++i) ranks.emplace_back(far);
    far.add_wakeups = [&](Wakeups& wakeups) {
      for (Node& rank : ranks) rank.transport.add_wakeups(wakeups);
    };
    far.step = [&] {
      unsigned events = 0;
      for (Node& rank : ranks) events += rank.transport.progress();
      return events != 0;
    };
    for (const std::size_t round : {1, 2}) {
      for (const Node& rank : ranks) ASSERT_TRUE(hub.send(hub.to(rank), pattern(8, round)));
      ASSERT_TRUE(net.run_until([&] { return hub.outcomes.size() == round * ranks.size(); }, 1s));
      net.spines.front().silent = true;
    }
    EXPECT_EQ(std::ranges::count(hub.outcomes, false), 0);
  });
}

TEST(Flows, APeerThatWasOnlyStoppedKeepsItsFlows) {
  Fabric fabric{1};
  ASSERT_LT(fabric.exchange_for(2s), 10ms);
  fabric.b.host.state = sim::Host::State::kStopped;
  ASSERT_TRUE(fabric.a.send(fabric.a.to(fabric.b), pattern(8, 1)));
  fabric.net.run_for(2s);
  fabric.b.host.state = sim::Host::State::kRunning;
  EXPECT_LT(fabric.exchange_for(500ms), 300ms);
  EXPECT_EQ(fabric.total(&Counters::flow_changes), 0U);
  EXPECT_EQ(fabric.total(&Counters::rc_connections), 2U);
}

TEST(Flows, APacketFromAPortThatThePeerHasNotShownIsDropped) {
  for (const EndpointUse use : {EndpointUse::kUd, EndpointUse::kRc}) {
    Fabric fabric{1};
    fabric.use(use);
    ASSERT_LT(fabric.exchange_for(200ms), 10ms);
    fabric.b.messages.clear();
    fabric.net.filter = [](sim::Frame& frame) {
      frame.source.port = 25'814;
      wire::Icrc{{frame.source, frame.destination}}.restamp(0, frame.data);
      return true;
    };
    ASSERT_TRUE(fabric.a.send(fabric.a.to(fabric.b), pattern(8, 1)));
    fabric.net.run_for(100us);
    EXPECT_TRUE(fabric.b.messages.empty());
    EXPECT_EQ(fabric.b.host.counters.dropped_stray.value(), 1U);
  }
}

// How evenly the flows fall on the routes is a matter of chance.
TEST(Spreading, OnePairFillsTwoEqualRoutes) {
  std::vector<double> gains;
  for_seeds(7, [&](std::uint64_t seed) {
    constexpr double kRate = 250e6;
    constexpr int kTransfers = 16;
    const auto kind = seed % 2 == 0 ? Operation::Kind::kRead : Operation::Kind::kWrite;
    Fabric fabric{seed, seed > 2};
    for (sim::Spine& spine : fabric.net.spines) spine.queue.rate = kRate;
    for (int i = 0; i < 3; ++i) fabric.spread(kind);
    const Instant start = fabric.net.now();
    for (int i = 0; i < kTransfers; ++i) ASSERT_TRUE(fabric.transfer(kind));
    const std::chrono::duration<double> time = fabric.net.now() - start;
    gains.push_back(kTransfers * Fabric::kSize / time.count() / kRate);
  });
  std::ranges::sort(gains);
  EXPECT_GT(gains.at(3), 1.7);
}

TEST(Spreading, MessagesKeepToOneFlow) {
  Fabric fabric{1};
  fabric.spread(Operation::Kind::kWrite);
  ASSERT_EQ(fabric.a.host.counters.rc_connections.value(), kMostStripes);
  std::set<std::uint16_t> ports;
  fabric.net.filter = [&](sim::Frame& frame) { return (ports.insert(frame.source.port), true); };
  ASSERT_LT(fabric.exchange_for(500ms), 10ms);
  EXPECT_EQ(ports, std::set{fabric.a.transport.address().port});
}

TEST(Spreading, APeerInTheSameSubnetHasOneQueuePair) {
  Fabric fabric{1};
  fabric.a.host.own_rails.front().prefix = fabric.b.host.own_rails.front().prefix = 16;
  fabric.spread(Operation::Kind::kRead);
  EXPECT_EQ(fabric.a.host.counters.rc_connections.value(), 1U);
}

TEST(Spreading, ASpineThatGoesSilentUnderATransferCostsLessThanASecond) {
  for_seeds(schedule_count(8), [](std::uint64_t seed) {
    const auto kind = seed % 2 == 0 ? Operation::Kind::kRead : Operation::Kind::kWrite;
    Fabric fabric{seed, seed % 4 >= 2};
    fabric.spread(kind);
    fabric.silence_the_busier_spine();
    EXPECT_LT(fabric.longest_of(1500ms, [&] { return fabric.transfer(kind); }), 1s);
    EXPECT_LT(fabric.longest_of(200ms, [&] { return fabric.transfer(kind); }), 20ms);
    EXPECT_EQ(fabric.total(&Counters::failovers), 0U);
  });
}

}  // namespace
}  // namespace roceway::endpoint
