// What a connection does for speed only between NICs.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <set>

#include "endpoint/active_state.h"
#include "test/endpoint/fickle_rails.h"

namespace roceway::endpoint {
namespace {

// Returns whether `reader` got all of `size` bytes of `owner`'s.
bool read_from(sim::Network& net, Node& reader, Node& owner, std::size_t size) {
  sim::Data source = sim::pattern(size, size);
  sim::Data target(size);
  Registration& theirs = *owner.memory.add(source, device::Access::kRemoteRead);
  Registration& ours = *reader.memory.add(target, device::Access::kLocalWrite);
  Connection& connection = reader.to(owner);
  Operation& read = *connection.prepare(Operation::Kind::kRead, target, &ours);
  read.key = theirs.pack();
  read.remote_address = address_of(source.data());
  connection.submit(read);
  const bool ended = net.run_until([&] { return connection.idle(); }, 10s);
  owner.memory.remove(theirs);
  reader.memory.remove(ours);
  return ended && target == source;
}

// `message` starts with a header of eight bytes. Returns whether there was room.
bool send_in_place(Node& from, const Node& to, sim::Data& message) {
  Connection& connection = from.to(to);
  Operation* const send = connection.prepare_send(
      static_cast<std::uint8_t>(message.size()), Bytes{message}.first(8),
      MutableBytes{message}.subspan(8), from.memory.add(message, device::Access::kNone));
  if (send == nullptr) return false;
  send->callback = from.recorder();
  connection.submit(*send);
  return true;
}

TEST(ZeroCopySend, KeepsItsPlaceAmongOtherMessagesThroughFailovers) {
  sim::for_seeds(schedule_count(12), [](std::uint64_t seed) {
    Pair pair{{.seed = seed}, 2, true};
    pair.use(endpoints_for(seed));
    const FickleRails faults{pair.net, seed};
    std::deque<sim::Data> sent;
    auto& random = pair.net.generator();
    for (unsigned i = 0; i < 150; ++i) {
      sim::Data& message = sent.emplace_back(sim::pattern(8 + random() % 8000, i));
      ASSERT_TRUE(pair.net.run_until([&] { return pair.a.to(pair.b).has_room(); }, 20s));
      ASSERT_TRUE(random() % 2 == 0 ? send_in_place(pair.a, pair.b, message)
                                    : pair.a.send(pair.a.to(pair.b), message));
      pair.net.run_for(random() % 4 == 0 ? 3ms : 0ms);
    }
    ASSERT_TRUE(pair.net.run_until(
        [&] { return pair.a.to(pair.b).idle() && pair.b.messages.size() >= sent.size(); }, 30s));
    EXPECT_TRUE(std::ranges::equal(pair.b.messages, sent));
    EXPECT_EQ(pair.a.outcomes, std::vector<bool>(sent.size(), true));
  });
}

TEST(ZeroCopySend, EndsAfterOneRoundTripButNotWhileTheNicMayReadItAgain) {
  Pair pair{{}, 1, true};
  pair.use(EndpointUse::kRc);
  ASSERT_TRUE(pair.exchange());
  pair.net.run_for(1s);
  ASSERT_TRUE(pair.a.to(pair.b).sends_in_place());
  sim::Data message = sim::pattern(5000, 1);
  const auto has_ended = [&] { return !pair.a.outcomes.empty(); };

  pair.a.outcomes.clear();
  ASSERT_TRUE(send_in_place(pair.a, pair.b, message));
  EXPECT_TRUE(pair.net.run_until(has_ended, 200us));

  // The opcode of a UD send. The peer's count passes the filter, and the NIC's ACK does not.
  constexpr std::byte kDatagram{0x64};
  pair.net.filter = [&](sim::Frame& frame) {
    return frame.source.ip == pair.a.host.ip() || frame.data[0] == kDatagram;
  };
  pair.a.outcomes.clear();
  ASSERT_TRUE(send_in_place(pair.a, pair.b, message));
  EXPECT_FALSE(pair.net.run_until(has_ended, 20ms));
  EXPECT_EQ(pair.a.to(pair.b).active_state().send_queue().delivered(),
            pair.a.to(pair.b).idle_state().messages_sent);
  pair.net.filter = {};
  EXPECT_TRUE(pair.net.run_until(has_ended, 1s));
}

TEST(NicMessages, APeerWithoutANicMayReadMoreAtATimeThanTheyHold) {
  sim::Network net{{}};
  Node with_nic{add_host(net, 1, true)};
  Node without{add_host(net, 1)};
  with_nic.host.settings.endpoints = without.host.settings.endpoints = EndpointUse::kUd;
  EXPECT_TRUE(read_from(net, without, with_nic, 100'000));
  EXPECT_TRUE(read_from(net, with_nic, without, 100'000));
}

TEST(NicPlaces, LargeReadsGetAQueuePairBeyondTheUsualPeersUnlessTheirNumberIsSet) {
  for (const bool is_set : {false, true}) {
    sim::Network net{{}};
    Node hub{add_host(net, 1, true)};
    if (is_set) hub.host.settings.rc_peers = kUsualRcPeers;
    std::deque<Node> peers;
    while (peers.size() < kUsualRcPeers + 2) {
      ASSERT_TRUE(read_from(net, hub, peers.emplace_back(add_host(net, 1, true)), 20'000));
    }
    net.run_for(100ms);
    ASSERT_EQ(hub.host.counters.rc_connections.value(), kUsualRcPeers);
    // The hub asks for one queue pair, and is asked for the other.
    ASSERT_TRUE(read_from(net, hub, peers[kUsualRcPeers], std::size_t{4} << 20));
    ASSERT_TRUE(read_from(net, peers.back(), hub, std::size_t{4} << 20));
    EXPECT_EQ(hub.host.counters.rc_connections.value(), kUsualRcPeers + (is_set ? 0 : 2));
    EXPECT_EQ(hub.host.counters.rc_evictions.value(), 0U);
  }
}

TEST(NicBond, LargeReadsGetAQueuePairForEachPort) {
  Pair pair{{.mtu = 4096}, 1, true};
  pair.a.host.own_rails.front().ports = 3;
  for (int i = 0; i < 12; ++i) ASSERT_TRUE(read_from(pair.net, pair.a, pair.b, 1 << 20));
  EXPECT_EQ(pair.a.host.counters.rc_connections.value(), 3U);
  EXPECT_GT(pair.a.host.counters.bytes_striped.value(), 0U);
}

TEST(NicCache, UnpinsWhatTheProgramHasFreedWithNoFurtherTransfer) {
  struct Monitor final : device::MemoryMonitor {
    std::optional<Pieces> watch(std::uint64_t start, std::uint64_t end) override {
      return Pieces{{start, end}};
    }
    bool is_watching(const Pieces& /*pieces*/) noexcept override { return true; }
    const device::UnmapLog& log() noexcept override { return unmapped; }
    device::UnmapLog unmapped;
  };
  struct Pins final : device::Domain {
    std::optional<device::Region> register_memory(MutableBytes /*memory*/,
                                                  device::Access /*access*/) noexcept override {
      ++count;
      return device::Region{};
    }
    void deregister(const device::Region& /*region*/) noexcept override { --count; }
    int count = 0;
  } pins;
  const auto monitor = std::make_shared<Monitor>();
  sim::Network net{{}};
  Node node{add_host(net, 1, true)};
  auto& cache = node.host.own_nics.front().cache;
  cache = std::make_unique<device::RegistrationCache>(pins, monitor, 1 << 20, node.host.counters);
  sim::Data buffer(4096);
  cache->deregister(
      cache->register_memory(buffer, device::Access::kRemoteRead).value_or(device::Region{}));
  ASSERT_EQ(pins.count, 1);
  monitor->unmapped.record(address_of(buffer.data()), buffer.size());
  net.run_for(100ms);
  for (int polls = 0; polls < 16; ++polls) node.transport.progress();
  EXPECT_EQ(pins.count, 0);
}

TEST(NicPools, GrowByHugePagesWhereMuchMayBePinned) {
  for (const bool ample : {false, true}) {
    sim::Network net{{}};
    sim::Host& host = add_host(net, 1, true);
    host.own_nics.front().pins_freely = ample;
    Memory memory{host};
    BufferPool pool{memory, buffer_for(kMaxNicMessage)};
    std::set<std::uint64_t> huge_pages;
    std::set<const Registration*> registrations;
    for (int i = 0; i < 250; ++i) {
      const Buffer& buffer = *pool.take();
      EXPECT_EQ(address_of(buffer.memory.data()) % 64, 0U);
      registrations.insert(buffer.registration);
      if (registrations.size() > 1) huge_pages.insert(address_of(buffer.memory.data()) / kHugePage);
    }
    EXPECT_EQ(registrations.size() == 2 && huge_pages.size() == 1, ample);
  }
}

}  // namespace
}  // namespace roceway::endpoint
