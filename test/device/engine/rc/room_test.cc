// However many send to one socket, what they may send fits its buffers, and each gets its turn.
#include <map>

#include "test/device/engine/simulated.h"
#include "test/device/posting.h"

namespace roceway::test {
namespace {

using State = sim::Host::State;
using enum device::CompletionStatus;
using enum device::WorkKind;

// What Linux gives a socket where net.core.rmem_max has its default.
constexpr std::size_t kCapacity = 425'984;

// Many engines, each connected to the same receiver.
struct Star {
  Star(std::size_t count, std::size_t most_queues)
      : network{{.mtu = 4096, .socket_capacity = kCapacity, .most_queues = most_queues}} {
    for (std::size_t i = 0; i < count; ++i) {
      links.push_back(connect(many.emplace_back(network).station, one.station));
    }
  }

  sim::Network network;
  SimulatedNode one{network};
  std::deque<SimulatedNode> many;
  std::vector<Connection> links;
};

struct Load {
  const char* name;
  std::size_t peers;
  device::WorkKind kind;
};

void PrintTo(const Load& load, std::ostream* out) { *out << load.name << load.peers; }

class Incast : public testing::TestWithParam<Load> {};

TEST_P(Incast, LosesNoDataInASmallSocketWhoseOwnerStalls) {
  const auto [name, peers, kind] = GetParam();
  constexpr std::size_t kMessages = 2;
  const Data message = pattern((4 << 20) / peers + 1);
  Star star{peers, 256};
  Station& one = star.one.station;
  std::vector<const Buffer*> targets;
  for (std::size_t i = 0; i < kMessages * peers; ++i) {
    Station& peer = star.many[i % peers].station;
    const Connection& link = star.links[i % peers];
    Buffer& source = peer.add(message);
    Buffer& target = one.add(Data(message.size()));
    targets.push_back(&target);
    if (kind == kSend) {
      ASSERT_TRUE(one.device.post_receive(target.receive()));
    }
    kind == kRead ? post(link.b, target.request(kRead, source))
                  : post(link.a, source.request(kind, target));
  }
  const auto done = [&] {
    std::size_t completed = one.sent.size();
    for (const SimulatedNode& node : star.many) completed += node.station.sent.size();
    return completed == targets.size();
  };
  std::mt19937_64& random = star.network.generator();
  const Instant end = star.network.now() + 20s;
  while (!star.network.run_until(done, 20us * (1 + random() % 20))) {
    ASSERT_LT(star.network.now(), end) << "a peer is starved";
    star.one.host.state = State::kStopped;
    star.network.run_for(random() % 8 == 0 ? 80ms : 100us * (1 + random() % 20));
    star.one.host.state = State::kRunning;
  }

  // The network loses nothing, so only a full socket can call for a retransmission.
  std::uint64_t retransmissions = star.one.counters.retransmissions.value();
  for (const SimulatedNode& node : star.many) {
    retransmissions += node.counters.retransmissions.value();
  }
  EXPECT_EQ(retransmissions, 0U) << star.one.counters.socket_overflows.value() << " overflows";
  for (const Buffer* const target : targets) ASSERT_TRUE(target->data == message);
}

INSTANTIATE_TEST_SUITE_P(Engine, Incast,
                         testing::Values(Load{"Sends", 32, kSend}, Load{"Writes", 32, kWrite},
                                         Load{"Reads", 32, kRead}, Load{"Sends", 200, kSend},
                                         Load{"Writes", 200, kWrite}, Load{"Reads", 200, kRead}),
                         testing::PrintToStringParamName());

TEST(Room, PeersThatMustShareAQueueStillGetEverythingThrough) {
  Star star{8, 2};
  std::vector<const Buffer*> targets;
  for (std::size_t i = 0; i < star.many.size(); ++i) {
    targets.push_back(&star.one.station.add(Data(1 << 20)));
    post(star.links[i].a,
         star.many[i].station.add(pattern(1 << 20, i)).request(kWrite, *targets[i]));
  }
  star.one.host.state = State::kStopped;
  star.network.run_for(10ms);
  star.one.host.state = State::kRunning;
  star.network.run_for(2s);
  EXPECT_GT(star.one.counters.socket_overflows.value(), 0U);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    EXPECT_TRUE(targets[i]->data == pattern(1 << 20, i));
  }
}

TEST(Room, SharesOnlyALargeQueueAndUsesAgainWhatIsGivenBack) {
  for (const auto& [capacity, sharing] : {std::pair{kCapacity, 1U}, {std::size_t{8} << 20, 4U}}) {
    sim::Network network{{.socket_capacity = capacity}};
    SimulatedNode node{network};
    engine::Room room{node.socket};
    EXPECT_EQ(room.window() * sharing, capacity / 4 * 3);
    for (unsigned i = 0; i < 12; ++i) EXPECT_EQ(room.take(), i / sharing);
    room.give_back(1);
    EXPECT_EQ(room.take(), 1U);
  }
}

TEST(Room, StoppedPeerDoesNotHoldUpReadsFromOthers) {
  Star star{2, 256};
  Station& one = star.one.station;
  star.many[0].host.state = State::kStopped;
  for (std::size_t i = 0; i < 2; ++i) {
    const Buffer& source = star.many[i].station.add(pattern(1 << 20));
    post(star.links[i].b, one.add(Data(1 << 20)).request(kRead, source));
  }
  ASSERT_TRUE(star.network.run_until([&] { return one.sent.size() == 1; }, 10ms));
  EXPECT_EQ(one.sent[0].qpn, star.links[1].b->info().qpn);
  star.many[0].host.state = State::kRunning;
  ASSERT_TRUE(star.network.run_until([&] { return one.sent.size() == 2; }, 10ms));
  EXPECT_EQ(outcomes(one.sent), CompletionStatuses(2, kOk));
}

TEST(KeyTable, OldKeyStaysDeadWhenItsSlotIsUsedAgain) {
  sim::Network network{{}};
  engine::KeyTable keys{network.add_host().random()};
  Data memory(8);
  std::map<Rkey, int> uses;
  const auto works = [&](Rkey key) {
    return keys.find(key, address_of(memory.data()), 8, device::Access::kRemoteRead) != nullptr;
  };
  for (int i = 0; i < 5000; ++i) {
    const auto region = keys.register_memory(memory, device::Access::kAll).value();
    ASSERT_EQ(++uses[region.rkey], 1);
    ASSERT_TRUE(works(region.rkey));
    keys.deregister(region);
  }
  for (int i = 0; i < 5000; ++i) ASSERT_TRUE(keys.register_memory(memory, device::Access::kAll));
  for (const auto& [key, count] : uses) ASSERT_FALSE(works(key));
}

}  // namespace
}  // namespace roceway::test
