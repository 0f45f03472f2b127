// What the engine sends and when, what it drops, and how it gets along with its socket.
#include "test/device/engine/simulated.h"
#include "test/device/posting.h"

namespace roceway::test {
namespace {

using wire::Opcode;
using enum device::CompletionStatus;
using enum device::WorkKind;

class Engine : public testing::Test, protected SimulatedPair {
 protected:
  // A packet as the engine of `a` would send it.
  sim::Frame frame_of(const wire::Packet& packet, SocketAddress source, std::uint16_t ip_id = 0) {
    sim::Frame frame{source, a.path_to(b).remote, Data(wire::encoded_size(packet))};
    Writer out{frame.data.data()};
    wire::encode({frame.source, frame.destination}, ip_id, packet, out);
    return frame;
  }
  void deliver(sim::Frame frame) {
    network.inject(std::move(frame));
    network.run_for(1ms);
  }
  // The request that `b` would take next.
  wire::Packet next_write(const Buffer& target, Bytes payload) {
    return {.opcode = Opcode::kWriteOnly,
            .destination = link.b->info().qpn,
            .psn = link.a->info().first_psn,
            .rkey = target.rkey,
            .address = address_of(target.data.data()),
            .length = static_cast<std::uint32_t>(payload.size()),
            .payload = payload};
  }

  Connection link = connect(a, b);
  SocketAddress peer = b.path_to(a).remote;
  Duration round_trip = 2 * network.options.latency + 2us;  // With the hosts' steps.
};

TEST_F(Engine, PingPongSendsNothingButItsMessages) {
  constexpr std::size_t kRounds = 300;
  for (std::size_t round = 1; round <= kRounds; ++round) {
    const std::size_t size = round % 2 == 0 ? 8 : 20'000;
    post_receive(a, size);
    post_receive(b, size);
    post(link.a, a.add(pattern(size)).request(kSend));
    ASSERT_TRUE(await(b.received, round));
    post(link.b, b.add(pattern(size)).request(kSend));
    ASSERT_TRUE(await(a.received, round));
    ASSERT_EQ(a.sent.size(), round);
    ASSERT_FALSE(a.received.back().immediate);
  }
  for (const SimulatedNode* const node : {&node_a, &node_b}) {
    EXPECT_EQ(node->counters.packets_sent.value(), kRounds / 2 * (1 + 20));
    EXPECT_EQ(node->host.sends, kRounds);
  }
}

TEST_F(Engine, LoneSendIsAcknowledgedLateButWithinTheBound) {
  post_receive(b, 8);
  post(link.a, a.add(pattern(8)).request(kSend));
  EXPECT_FALSE(await(a.sent, 1, congestion::kAckDelay));
  EXPECT_TRUE(await(a.sent, 1, round_trip));
  network.run_for(1s);
  EXPECT_EQ(node_a.counters.packets_sent.value(), 1U);
  EXPECT_EQ(node_b.counters.packets_sent.value(), 1U);
}

TEST_F(Engine, WriteAndSendWithAnAckRequestAreAcknowledgedAtOnce) {
  for (const std::size_t count : {1, 2}) {
    post(link.a, a.add(pattern(8)).request(kWrite, b.add(Data(8))));
    EXPECT_TRUE(await(a.sent, count, round_trip));
  }
  post_receive(b, 8);
  post(link.a, a.add(pattern(8)).request(kSend));
  link.a->request_ack();
  EXPECT_TRUE(await(a.sent, 3, round_trip));
}

TEST_F(Engine, DyingQueuePairSendsTheAcknowledgementThatItOwes) {
  post_receive(b, 8);
  post(link.a, a.add(pattern(8)).request(kSend));
  ASSERT_TRUE(await(b.received, 1));
  ASSERT_EQ(node_b.counters.packets_sent.value(), 0U);
  b.destroy(*link.b);
  ASSERT_TRUE(await(a.sent, 1, round_trip));
  EXPECT_EQ(outcomes(a.sent), CompletionStatuses{kOk});
}

TEST_F(Engine, VerbsPeerIsSentNoExtension) {
  std::size_t acks = 0;
  network.filter = [&](const sim::Frame& frame) {
    if (const wire::Packet packet = packet_of(frame); packet.opcode == Opcode::kAcknowledge) {
      ++acks;
      EXPECT_TRUE(packet.payload.empty());
    }
    return true;
  };
  network.options.faults.loss = 0.1;
  device::RcQueuePair* const plain = connect(a, b, {.extensions = false}).a;
  post(plain, a.add(pattern(100'000)).request(kWrite, b.add(Data(100'000))));
  plain->request_ack();
  ASSERT_TRUE(await(a.sent, 1));
  EXPECT_GT(acks, 0U);
}

TEST_F(Engine, AcknowledgementToAVerbsPeerNeverNamesARead) {
  device::RcQueuePair* const plain = connect(a, b, {.extensions = false}).a;
  const Psn of_the_write = plain->info().first_psn;
  unsigned answers = 0;
  std::vector<std::uint32_t> acknowledged;
  network.filter = [&](sim::Frame& frame) {
    if (frame.source.ip != b.ip) return true;
    const wire::Packet packet = packet_of(frame);
    if (packet.opcode == wire::Opcode::kAcknowledge) acknowledged.push_back(packet.psn.value());
    return ++answers > 2;  // So both requests come again.
  };
  const Buffer& remote = b.add(Data(8));
  Buffer& copy = a.add(Data(8));
  post(plain, a.add(pattern(8)).request(kWrite, remote));
  post(plain, copy.request(kRead, remote));
  ASSERT_TRUE(await(a.sent, 2));
  EXPECT_EQ(copy.data, pattern(8));
  ASSERT_GE(acknowledged.size(), 2U);
  EXPECT_EQ(acknowledged, std::vector(acknowledged.size(), of_the_write.value()));
}

TEST_F(Engine, ForeignAndDamagedDatagramsAreCountedAndTouchNothing) {
  const Buffer& target = b.add(Data(16));
  const Data payload = pattern(16);
  const wire::Packet write = next_write(target, payload);
  const Counters& counters = node_b.counters;
  const auto expect_drop = [&](const char* what, const sim::Frame& frame, const Counter& counter) {
    const std::uint64_t before = counter.value();
    deliver(frame);
    EXPECT_EQ(counter.value(), before + 1) << what;
    EXPECT_EQ(target.data, Data(16)) << what;
    EXPECT_EQ(counters.packets_sent.value(), 0U) << what;
  };
  const SimulatedNode stranger{network};
  expect_drop("other host", frame_of(write, {stranger.host.ip(), peer.port}),
              counters.dropped_stray);
  expect_drop("other port", frame_of(write, {peer.ip, 9}), counters.dropped_stray);
  wire::Packet other = write;
  other.destination = Qpn{1};
  expect_drop("no such queue pair", frame_of(other, peer), counters.dropped_stray);
  other.destination = b.create_rc(1).info().qpn;
  expect_drop("not connected", frame_of(other, peer), counters.dropped_stray);
  other = {.opcode = Opcode::kDatagram, .destination = write.destination};
  expect_drop("datagram to an RC queue pair", frame_of(other, peer), counters.dropped_stray);
  other = {.opcode = Opcode::kAcknowledge, .destination = write.destination};
  expect_drop("ACK without the extension", frame_of(other, peer), counters.dropped_malformed);
  other.opcode = Opcode::kReadResponseOnly;
  other.psn = link.b->info().first_psn;
  expect_drop("response to nothing", frame_of(other, peer), counters.dropped_stray);
  expect_drop("an IP ID that no engine sends", frame_of(write, peer, 64), counters.dropped_icrc);

  sim::Frame frame = frame_of(write, peer);
  frame.data[30] ^= std::byte{1};
  expect_drop("flipped bit", frame, counters.dropped_icrc);
  for (const std::size_t size : {28, 15, 0}) {
    frame.data.resize(size);
    expect_drop("cut short", frame, counters.dropped_malformed);
  }

  deliver(frame_of(write, peer));
  EXPECT_EQ(target.data, payload);
  EXPECT_TRUE(b.failures.empty());
}

TEST_F(Engine, DatagramThatIsRightOnlyForAnotherIpIdIsDropped) {
  const auto queue_pair = b.device.create_ud(Qkey{7});
  Buffer& target = b.add(Data(16));
  ASSERT_TRUE(queue_pair->post_receive(target.receive()));
  const Data payload = pattern(16);
  const wire::Packet datagram{.opcode = Opcode::kDatagram,
                              .destination = queue_pair->qpn(),
                              .qkey = Qkey{7},
                              .payload = payload};
  // One damaged datagram in 65,536 looks like these.
  for (const std::uint16_t port : {peer.port, wire::kLowestFlowPort}) {
    for (const std::uint16_t ip_id : {1, 64, 0xbeef})
      deliver(frame_of(datagram, {peer.ip, port}, ip_id));
  }
  EXPECT_EQ(node_b.counters.dropped_icrc.value(), 6U);
  EXPECT_EQ(target.data, Data(16));
  wire::Packet of_a_batch = datagram;
  of_a_batch.psn = Psn{5};
  deliver(frame_of(of_a_batch, peer, 5));
  EXPECT_EQ(target.data, payload);
}

TEST_F(Engine, LateResponseLeavesDeregisteredMemoryAlone) {
  for (const bool extensions : {true, false}) {
    for (const device::WorkKind kind : {kRead, kFetchAdd}) {
      a.sent.clear();
      Data memory(8);
      const device::Region region =
          node_a.keys.register_memory(memory, device::Access::kAll).value();
      device::SendRequest request = a.add(Data(8)).request(kind, b.add(pattern(8)));
      request.buffer = memory;
      request.lkey = region.lkey;
      post(connect(a, b, {.extensions = extensions}).a, request);
      node_a.keys.deregister(region);
      ASSERT_TRUE(await(a.sent, 1));
      EXPECT_EQ(outcomes(a.sent), CompletionStatuses{kLocalProtection});
      EXPECT_EQ(memory, Data(8));
    }
  }
}

TEST_F(Engine, RequestThatContradictsItselfIsRefusedAndTouchesNothing) {
  const Buffer& target = b.add(Data(4 * b.mtu));
  const Data payload = pattern(2 * b.mtu);
  const struct {
    Opcode opcode;
    std::uint32_t size;
    std::uint32_t length;
  } cases[] = {{Opcode::kWriteOnly, 16, 8},
               {Opcode::kWriteOnly, 8, 16},
               {Opcode::kWriteFirst, 8, 2 * b.mtu},
               {Opcode::kWriteFirst, b.mtu, 8},
               {Opcode::kWriteMiddle, b.mtu, 0},
               {Opcode::kSendLast, 8, 0},
               {Opcode::kWriteOnly, 2 * b.mtu, 2 * b.mtu}};
  for (const auto& [opcode, size, length] : cases) {
    SCOPED_TRACE(testing::Message() << static_cast<int>(opcode) << ' ' << size << ' ' << length);
    link = connect(a, b);
    b.failures.clear();
    wire::Packet packet = next_write(target, Bytes{payload}.first(size));
    packet.opcode = opcode;
    packet.length = length;
    deliver(frame_of(packet, peer));
    EXPECT_EQ(outcomes(b.failures), CompletionStatuses{kInvalidRequest});
    EXPECT_TRUE(target.data == Data(4 * b.mtu));
  }
}

TEST_F(Engine, GoesPacketByPacketJustWhileTheSocketRefusesBatches) {
  for (const bool takes_batches : {false, true}) {
    node_a.socket.takes_batches = takes_batches;
    network.filter = [&](const sim::Frame& frame) {
      const auto ip_id = wire::verify_icrc({frame.source, frame.destination}, 0, frame.data);
      EXPECT_TRUE(takes_batches || ip_id == 0);
      return true;
    };
    const Buffer& target = b.add(Data(1 << 20));
    post(link.a, a.add(pattern(1 << 20)).request(kWrite, target));
    ASSERT_TRUE(await(a.sent, a.sent.size() + 1));
    EXPECT_TRUE(target.data == pattern(1 << 20));
    EXPECT_EQ(node_a.counters.segmented_sends.value() != 0, takes_batches);
    EXPECT_EQ(node_a.counters.retransmissions.value(), 0U);
  }
}

TEST_F(Engine, NeitherSendsNorSpinsWhileItsSocketIsFull) {
  const Buffer& written = b.add(Data(1 << 20));
  Buffer& read = b.add(Data(1 << 20));
  post(link.a, a.add(pattern(1 << 20)).request(kWrite, written));
  post(link.b, read.request(kRead, a.add(pattern(1 << 20, 2))));
  network.run_until([&] { return node_a.counters.packets_sent.value() > 100; }, 1s);
  ASSERT_TRUE(a.sent.empty() && b.sent.empty());
  node_a.socket.blocked = true;
  const std::uint64_t before = node_a.counters.packets_sent.value();
  network.run_for(20ms);
  EXPECT_EQ(node_a.counters.packets_sent.value(), before);
  EXPECT_FALSE(node_a.is_due());
  node_a.socket.blocked = false;
  ASSERT_TRUE(await(a.sent, 1, 5ms) && await(b.sent, 1, 5ms));
  EXPECT_TRUE(written.data == pattern(1 << 20));
  EXPECT_TRUE(read.data == pattern(1 << 20, 2));
}

}  // namespace
}  // namespace roceway::test
