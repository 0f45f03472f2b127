// What the engine learns from a real socket, and what it keeps secret.
#include <gtest/gtest.h>
#include <netinet/ip.h>

#include <map>
#include <thread>

#include "base/error.h"
#include "base/os/bound_socket.h"
#include "device/engine/udp/udp_socket.h"
#include "fabric/liveness/tcp_prober.h"
#include "test/device/engine/simulated.h"

namespace roceway::test {
namespace {

class Loopback : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const RawSocketAddress raw = SocketAddress{ip, 0}.raw();
    const Descriptor probe{socket(raw.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    if (!probe || bind(probe.get(), &raw.any, raw.size()) != 0) {
      GTEST_SKIP() << "this host does not have the address " << ip.text();
    }
    receiver = open(0);
  }
  std::unique_ptr<engine::UdpSocket> open(std::uint8_t traffic_class) {
    return engine::UdpSocket::open({{ip}, 0, 212'992, true, traffic_class}, counters);
  }
  engine::Arrival pass(engine::Socket& from, engine::Socket& to, std::size_t size) {
    EXPECT_TRUE(from.send({ip, {ip, to.port()}}, Data(size), 0, 0));
    engine::Arrival arrival;
    for (int i = 0; i < 60'000 && !to.receive(space, arrival); ++i)
      std::this_thread::sleep_for(1ms);
    EXPECT_EQ(arrival.data.size(), size);
    return arrival;
  }

  IpAddress ip = IpAddress::parse(GetParam()).value_or(IpAddress{});
  Counters counters;
  Data space = Data(engine::Socket::kMaxArrival);
  std::unique_ptr<engine::UdpSocket> receiver;
};

TEST_P(Loopback, RanksShareThePortsOfTheirFlowsAndKeepOffEachOthersOwn) {
  // The range ends at the port of a rank that has a group of sockets.
  Descriptor listener = bind_socket(SOCK_STREAM, {&ip, 1}, receiver->port());
  while (!listener) {
    receiver = open(0);
    listener = bind_socket(SOCK_STREAM, {&ip, 1}, receiver->port());
  }
  const fabric::TcpLivenessProber prober{std::move(listener), 1};
  ASSERT_TRUE(receiver->open_queues(2));
  engine::UdpSocket::Options options{{ip}, 0, 212'992};
  options.ports = {static_cast<std::uint16_t>(receiver->port() - 1023), receiver->port()};
  const auto first = engine::UdpSocket::open(options, counters);
  const auto second = engine::UdpSocket::open(options, counters);
  const std::uint16_t port = first->source_port(1);
  EXPECT_TRUE(port < receiver->port() && port > receiver->port() - 128);
  EXPECT_EQ(second->source_port(5), port);
  EXPECT_NE(first->source_port(2), port);
  EXPECT_EQ(receiver->source_port(1), 0);  // It was given no range.

  ASSERT_TRUE(second->send({ip, {ip, receiver->port()}, 0, 5}, Data(16), 0, 0));
  engine::Arrival arrival;
  for (int i = 0; i < 60'000 && !receiver->receive(space, arrival); ++i)
    std::this_thread::sleep_for(1ms);
  EXPECT_EQ(arrival.source.port, port);
}

TEST_P(Loopback, SocketTellsOfMarks) {
  EXPECT_FALSE(pass(*open(104 | IPTOS_ECN_ECT0), *receiver, 2000).marked);
  EXPECT_TRUE(pass(*open(104 | IPTOS_ECN_CE), *receiver, 2000).marked);
}

TEST_P(Loopback, SocketTellsTimesOfArrivalWhileItCarriesLargePackets) {
  const auto sender = open(0);
  for (int i = 0; i < 300; ++i) pass(*sender, *receiver, 16);
  engine::Arrival none;
  ASSERT_FALSE(receiver->receive(space, none));
  EXPECT_FALSE(pass(*sender, *receiver, 16).waited);
  pass(*receiver, *sender, 2000);
  EXPECT_TRUE(pass(*sender, *receiver, 16).waited);
}

TEST_P(Loopback, EachQueueHoldsAWindowInOrder) {
  constexpr std::size_t kQueues = 5;
  ASSERT_TRUE(receiver->open_queues(kQueues));
  const auto sender = open(0);
  const std::size_t count = engine::Room{*receiver}.window() / engine::charge(1000);
  Data packet(1000);
  std::map<std::uint32_t, std::uint32_t> received;
  for (std::uint32_t qpn = 2; received.size() < kQueues; ++qpn) {
    if (engine::Socket::queue_of(Qpn{qpn}, receiver->steering_key()) != received.size()) continue;
    received[qpn] = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      Writer{packet.data()}.big_endian<8>(std::uint64_t{i} << 32 | qpn);
      ASSERT_TRUE(sender->send({ip, {ip, receiver->port()}}, packet, 0, 0));
    }
  }
  engine::Arrival arrival;
  for (std::size_t i = 0; i < kQueues * count; ++i) {
    for (int tries = 0; !receiver->receive(space, arrival); ++tries) {
      ASSERT_LT(tries, 10'000) << "only " << i << " have come";
      std::this_thread::sleep_for(1ms);
    }
    Reader in{arrival.data};
    const std::uint32_t number = in.big_endian<4>();
    ASSERT_EQ(number, received.at(in.big_endian<4>())++);
  }
}

TEST_P(Loopback, BatchBehindManySmallPacketsIsStillTakenApart) {
  const auto sender = open(0);
  if (!sender->can_segment()) GTEST_SKIP() << "this kernel has no UDP_SEGMENT";
  for (int i = 0; i < 255; ++i) pass(*sender, *receiver, 16);
  const device::Path path{ip, {ip, receiver->port()}};
  ASSERT_TRUE(sender->send(path, Data(16), 0, 0) && sender->send(path, Data(8000), 2000, 0));
  engine::Arrival arrival;
  for (const std::size_t size : {16, 2000}) {
    for (int i = 0; i < 10'000 && !receiver->receive(space, arrival); ++i)
      std::this_thread::sleep_for(1ms);
    EXPECT_EQ(arrival.segment_size, size);
  }
}

INSTANTIATE_TEST_SUITE_P(Engine, Loopback, testing::Values("127.0.0.1", "::1"),
                         [](const auto& test) { return test.index == 0 ? "Ipv4" : "Ipv6"; });

// Each of the lowest `bits` bits of the step from one value to the next is set about half the time,
// which no counter, fixed field or constant stride would achieve.
void expect_no_pattern(const std::vector<std::uint32_t>& values, unsigned bits) {
  for (unsigned bit = 0; bit < bits; ++bit) {
    double set = 0;
    for (std::size_t i = 1; i < values.size(); ++i) set += (values[i] - values[i - 1]) >> bit & 1;
    EXPECT_NEAR(set / static_cast<double>(values.size()), 0.5, 0.1) << "bit " << bit;
  }
}

TEST(Secrets, OneNumberOrKeyTellsNothingOfTheNext) {
  sim::Network network{{}};
  SimulatedNode node{network};
  Data memory(8);
  std::vector<std::uint32_t> qpns;
  std::vector<std::uint32_t> psns;
  std::vector<std::uint32_t> keys;
  for (int i = 0; i < 1000; ++i) {
    const device::QueuePairInfo info = node.engine.create_rc(1)->info();
    qpns.push_back(static_cast<std::uint32_t>(info.qpn));
    psns.push_back(info.first_psn.value());
    const device::Region region = node.keys.register_memory(memory, device::Access::kAll).value();
    keys.push_back(static_cast<std::uint32_t>(region.rkey));
    if (i % 2 == 0) node.keys.deregister(region);
  }
  expect_no_pattern(qpns, 24);
  expect_no_pattern(psns, 24);
  expect_no_pattern(keys, 32);
}

TEST(Secrets, FirstPsnCanBeFixedJustBelowTheWrap) {
  sim::Network network{{}};
  SimulatedNode node{network, {.first_psn = Psn{kMask24 - 3}}};
  EXPECT_EQ(node.engine.create_rc(1)->info().first_psn.value(), kMask24 - 3);
}

}  // namespace
}  // namespace roceway::test
