// What a loss costs between two engines, and what does not slow them.
#include <set>

#include "test/device/engine/simulated.h"
#include "test/device/posting.h"

namespace roceway::test {
namespace {

using wire::Opcode;
using enum device::CompletionStatus;
using enum device::WorkKind;

constexpr std::size_t kPackets = 400;
constexpr Duration kRoundTrip = 12us;  // With the hosts' steps.

class Repair : public testing::Test, protected SimulatedPair {
 protected:
  Repair() {
    for (SimulatedNode* const node : {&node_a, &node_b}) node->host.uplink.rate = 10e9 / 8;
    // Warms up, so that windows are open, and the round trip is known.
    for (int i = 0; i < 3; ++i) transfer(kWrite);
  }

  Duration transfer(device::WorkKind kind) {
    Buffer& local = a.add(pattern(kPackets * a.mtu, a.sent.size()));
    const Buffer& remote = b.add(pattern(kPackets * a.mtu, 1000));
    const Instant start = network.now();
    post(link.a, local.request(kind, remote));
    EXPECT_TRUE(await(a.sent, a.sent.size() + 1));
    EXPECT_TRUE(local.data == remote.data);
    return network.now() - start;
  }
  // Counts the full packets from now on, and loses those with these numbers.
  void lose(const std::set<std::size_t>& numbers) {
    full_packets = 0;
    network.filter = [this, numbers](const sim::Frame& frame) {
      return frame.data.size() < a.mtu || !numbers.contains(full_packets++);
    };
  }

  Connection link = connect(a, b);
  std::size_t full_packets = 0;
};

TEST_F(Repair, OnlyWhatIsLostIsSentAgainAndTheWindowKeepsMoving) {
  for (const device::WorkKind kind : {kWrite, kRead}) {
    const Duration lossless = transfer(kind);
    lose({0, 50, 51, 52, 200, 390});
    EXPECT_LT(transfer(kind), lossless + 4 * kRoundTrip);
    EXPECT_EQ(full_packets, kPackets + 6);
  }
}

TEST_F(Repair, LostRepairIsFoundWithNoTimeout) {
  for (const device::WorkKind kind : {kWrite, kRead}) {
    lose({kPackets - 2, kPackets});
    transfer(kind);
    EXPECT_EQ(full_packets, kPackets + 2);
  }
  EXPECT_EQ(node_a.counters.timeouts.value(), 0U);
}

TEST_F(Repair, LostTailIsProbedForWithinRoundTripsOnceThePathHasLostAPacket) {
  // The round trip is that of an idle link again.
  for (int i = 0; i < 50; ++i) {
    post(link.a, a.add(pattern(8)).request(kWrite, b.add(Data(8))));
    ASSERT_TRUE(await(a.sent, a.sent.size() + 1));
  }
  std::vector<Duration> times;
  for (std::size_t count = 1; count <= 2; ++count) {
    post_receive(b, a.mtu);
    lose({0});
    const Instant start = network.now();
    post(link.a, a.add(pattern(a.mtu)).request(kSend));
    ASSERT_TRUE(await(b.received, count));
    times.push_back(network.now() - start);
    EXPECT_EQ(full_packets, 2U);
    network.run_for(1ms);
  }
  EXPECT_LT(times[0], 2 * congestion::kAckDelay + 1ms);
  EXPECT_LT(times[1], 8 * kRoundTrip);
}

TEST_F(Repair, ReadBehindALostWriteSeesWhatWasWritten) {
  lose({0});
  const Buffer& remote = b.add(Data(a.mtu));
  Buffer& copy = a.add(Data(a.mtu));
  post(link.a, a.add(pattern(a.mtu)).request(kWrite, remote));
  post(link.a, copy.request(kRead, remote));
  ASSERT_TRUE(await(a.sent, a.sent.size() + 2));
  EXPECT_TRUE(copy.data == pattern(a.mtu));
  EXPECT_EQ(node_b.counters.packets_held.value(), 1U);
}

TEST_F(Repair, WhatThereIsNoRoomToHoldIsSentAgain) {
  std::size_t& room = node_b.engine.responder_resources().reorder_room;
  room = 3 * engine::charge(4096);
  lose({0});
  transfer(kWrite);
  EXPECT_GT(node_b.counters.dropped_out_of_order.value(), 0U);
  EXPECT_EQ(room, 3 * engine::charge(4096));
}

TEST_F(Repair, MoreGapsThanAnAcknowledgementCanNameAreAllFilled) {
  std::set<std::size_t> numbers;
  for (std::size_t i = 0; i < 3 * wire::AckExtension::kMostRanges; ++i) numbers.insert(2 * i);
  node_a.host.uplink.rate = 0;
  lose(numbers);
  transfer(kWrite);
  EXPECT_EQ(full_packets, kPackets + numbers.size());
}

TEST_F(Repair, PathThatCarriesNoLargePacketIsTriedLessAndLessOften) {
  network.filter = [this](const sim::Frame& frame) { return frame.data.size() < a.mtu; };
  const std::uint64_t before = node_a.counters.packets_sent.value();
  post(link.a, a.add(pattern(a.mtu)).request(kWrite, b.add(Data(a.mtu))));
  network.run_for(5s);
  EXPECT_LT(node_a.counters.packets_sent.value() - before, 100U);
  network.filter = nullptr;
  EXPECT_TRUE(await(a.sent, a.sent.size() + 1, 1s));
}

TEST_F(Repair, OnePacketInAHundredLostCostsLittleBandwidth) {
  for (const device::WorkKind kind : {kWrite, kRead}) {
    network.options.faults.loss = 0;
    const Duration lossless = transfer(kind);
    network.options.faults.loss = 0.01;
    Duration total{};
    for (int i = 0; i < 20; ++i) total += transfer(kind);
    EXPECT_LT(total / 20, lossless * 5 / 4);
  }
}

// The most packets that `kind` has on their way after a time in which hosts often do not run.
std::size_t flight_after_pauses(CongestionControl algorithm, device::WorkKind kind) {
  sim::Network network{{}};
  SimulatedNode near{network, {algorithm}};
  SimulatedNode far{network, {algorithm}};
  const Connection link = connect(near.station, far.station);
  const device::SendRequest request =
      near.station.add(Data(256 << 10)).request(kind, far.station.add(Data(256 << 10)));
  for (std::size_t count = 1; count <= 20; ++count) {
    post(link.a, request);
    while (near.station.sent.size() < count) {
      for (sim::Host* const host : {&far.host, &near.host}) {
        host->state = sim::Host::State::kStopped;
        network.run_for(3ms);
        host->state = sim::Host::State::kRunning;
      }
    }
  }
  near.host.state = sim::Host::State::kStopped;
  const auto packets = [&] {
    return near.counters.packets_sent.value() + far.counters.packets_sent.value();
  };
  const std::uint64_t before = packets();
  post(link.a, request);
  network.run_for(20us);
  return packets() - before;
}

TEST(Congestion, HostThatDoesNotRunIsNotTakenForAQueue) {
  for (const device::WorkKind kind : {kWrite, kRead}) {
    const std::size_t free = flight_after_pauses(CongestionControl::kOff, kind);
    EXPECT_GE(free, 128U);
    EXPECT_EQ(flight_after_pauses(CongestionControl::kAuto, kind), free);
    EXPECT_EQ(flight_after_pauses(CongestionControl::kTimely, kind), free);
  }
}

TEST_F(Repair, MarksAreAnsweredWithNotificationsButNotEach) {
  std::vector<Instant> times;
  network.filter = [&](sim::Frame& frame) {
    frame.marked = frame.source.ip == a.ip;
    if (const wire::Packet packet = packet_of(frame);
        packet.opcode == Opcode::kCongestionNotification) {
      EXPECT_EQ(packet.destination, link.a->info().qpn);
      times.push_back(network.now());
    }
    return true;
  };
  transfer(kWrite);
  network.run_for(1ms);
  ASSERT_GE(times.size(), 2U);
  for (std::size_t i = 1; i < times.size(); ++i) EXPECT_GE(times[i] - times[i - 1], 50us);
  EXPECT_GE(node_b.counters.ecn_marks.value(), kPackets);
  EXPECT_EQ(node_a.counters.cnps_received.value(), times.size());
}

}  // namespace
}  // namespace roceway::test
