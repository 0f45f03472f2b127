// Failover where a NIC carries the data.
#include <gtest/gtest.h>

#include <algorithm>

#include "endpoint/active_state.h"
#include "test/endpoint/node.h"
#include "test/sim/nic.h"
#include "wire/packet.h"

namespace roceway::endpoint {
namespace {

Node node_with_nic(sim::Network& net) { return Node{sim::add_nic(net.add_host())}; }

// Sends enough for the two to get an RC queue pair.
void send_many(Node& from, Node& to) {
  for (unsigned i = 0; i < 20; ++i) ASSERT_TRUE(from.send(from.to(to), sim::pattern(8, i)));
}

// Two hosts with an RC queue pair between their NICs.
struct JoinedNics {
  JoinedNics() {
    send_many(a, b);
    net.run_for(50ms);
  }

  sim::Network net{{}};
  Node a = node_with_nic(net);
  Node b = node_with_nic(net);
};

TEST(NicFailover, APutThatItsTargetHasSeenDoesNotLandAgain) {
  for (const std::size_t size : {8, 3000, 20'000}) {
    SCOPED_TRACE(size);
    JoinedNics joined;
    auto& [net, a, b] = joined;
    ASSERT_EQ(a.host.counters.nic_connections.value(), 1U);
    ASSERT_EQ(a.host.counters.rc_connections.value(), 1U);

    sim::Data source = sim::pattern(size, 1);
    sim::Data target(size);
    // From the moment that the put is whole, the NICs hear nothing of each other.
    bool cut = false;
    net.filter = [&](sim::Frame& frame) {
      cut = cut || target == source;
      return !cut || frame.destination.port != wire::kRocePort;
    };
    Connection& connection = a.to(b);
    Operation& put = *connection.prepare(Operation::Kind::kWrite, source,
                                         a.memory.add(source, device::Access::kNone));
    put.key = b.memory.add(target, device::Access::kAll)->pack();
    put.remote_address = address_of(target.data());
    connection.submit(put);
    ASSERT_TRUE(net.run_until([&] { return target == source; }, 1s));
    cut = true;
    std::ranges::fill(target, std::byte{0});

    ASSERT_TRUE(net.run_until([&] { return connection.idle(); }, 1s));
    // The engine serves while new queue pairs try the NIC's other flows, all in vain.
    const std::size_t before = b.messages.size();
    ASSERT_TRUE(a.send(connection, sim::pattern(8, 2)));
    EXPECT_TRUE(net.run_until([&] { return b.messages.size() > before; }, 10ms));
    EXPECT_TRUE(net.run_until([&] { return a.host.counters.failovers.value() == 1; }, 3s));
    net.run_for(1s);
    EXPECT_EQ(a.host.counters.failovers.value(), 1U);
    EXPECT_TRUE(a.failures.empty() && target == sim::Data(size));
  }
}

TEST(NicFailover, AMessageThatTheNicHasAcknowledgedAndLostIsSentAgain) {
  for (unsigned lost = 0; lost < 3; ++lost) {
    SCOPED_TRACE(lost);
    JoinedNics joined;
    auto& [net, a, b] = joined;
    b.messages.clear();
    // The NIC acknowledges all three before its host looks, as a host that is busy would have it.
    unsigned seen = 0;
    b.host.nic_filter = [&](device::Completion& completion) {
      if (completion.length == kMessageHeaderSize + 300 && seen++ == lost) {
        completion.status = device::CompletionStatus::kFlushed;
      }
    };
    const std::vector sent{sim::pattern(300, 0), sim::pattern(300, 1), sim::pattern(300, 2)};
    for (const sim::Data& message : sent) ASSERT_TRUE(a.send(a.to(b), message));
    a.to(b).active_state().request_ack();
    net.run_for(1s);
    EXPECT_GT(seen, lost);
    EXPECT_EQ(b.messages, sent);
    EXPECT_GT(a.host.counters.replays.value(), 0U);
  }
}

TEST(NicFailover, AQueuePairThatIsMadeWhileAnotherIsDrainedGetsItsMessages) {
  sim::Network net{{}};
  Node a = node_with_nic(net);
  Node old_peer = node_with_nic(net);
  Node new_peer = node_with_nic(net);
  send_many(old_peer, a);
  ASSERT_TRUE(Pair::exchange(net, a, new_peer));
  net.run_for(50ms);
  ASSERT_EQ(a.host.counters.rc_connections.value(), 1U);

  // When `a` runs again, its old queue pair is due to be destroyed, and the request for a new one
  // lies in its socket behind the packets that one poll takes.
  a.to(old_peer).active_state().fail(Fault::kDevice, "on purpose");
  a.host.state = sim::Host::State::kStopped;
  const SocketAddress engine{a.host.ip(), a.transport.address().port};
  for (int i = 0; i < 20; ++i) net.inject({{new_peer.host.ip(), 1}, engine, sim::Data(4)});
  a.messages.clear();
  send_many(new_peer, a);
  net.run_for(2ms);
  a.host.state = sim::Host::State::kRunning;
  net.run_for(50ms);
  ASSERT_EQ(a.host.counters.rc_connections.value(), 2U);

  send_many(new_peer, a);
  net.run_for(50ms);
  EXPECT_EQ(a.messages.size(), 40U);
}

}  // namespace
}  // namespace roceway::endpoint
