#include "wire/icrc.h"

#include <gtest/gtest.h>

#include <thread>

#include "test/wire/packets.h"

namespace roceway::wire {
namespace {

using namespace samples;

TEST(Icrc, CatchesEveryFlippedBitButThoseThatASwitchMayChange) {
  constexpr std::size_t kCongestionByte = 4;
  std::mt19937_64 random{1};
  const Data payload = random_bytes(kMaxMtu - 1, random);
  Packet packet = random_packet(Opcode::kWriteOnlyImmediate, random);
  packet.payload = payload;
  for (const Flow& flow : {ipv4(), ipv6()}) {
    Data datagram = encoded(flow, 0, packet);
    for (std::size_t bit = 0; bit < 8 * datagram.size(); ++bit) {
      datagram[bit / 8] ^= std::byte{1} << bit % 8;
      ASSERT_EQ(verify_icrc(flow, 0, datagram).has_value(), bit / 8 == kCongestionByte) << bit;
      datagram[bit / 8] ^= std::byte{1} << bit % 8;
    }
  }
}

TEST(Icrc, CoversAddressesAndPorts) {
  for (const Flow& flow : {ipv4(), ipv6()}) {
    const Data datagram = encoded(flow, 0, {});
    std::array others{flow, flow, flow, flow};
    others[0].source.ip = flow.destination.ip;
    others[1].destination.ip = flow.source.ip;
    ++others[2].source.port;
    ++others[3].destination.port;
    for (const Flow& other : others) EXPECT_FALSE(verify_icrc(other, 0, datagram));
  }
}

TEST(Icrc, GivesAwayTheIpIdAtEveryPacketSize) {
  std::mt19937_64 random{1};
  const Data payload = random_bytes(kMaxMtu, random);
  const Flow flow = ipv4();
  for (const Opcode opcode : {Opcode::kSendOnly, Opcode::kWriteOnlyImmediate}) {
    for (std::size_t size = 0; size <= kMaxMtu; ++size) {
      const auto id = static_cast<std::uint16_t>(random());
      const Data datagram =
          encoded(flow, id, {.opcode = opcode, .payload = {payload.data(), size}});
      ASSERT_EQ(verify_icrc(flow, static_cast<std::uint16_t>(random()), datagram), id) << size;
    }
  }
}

TEST(Icrc, IsTheSameWhateverPacketsOfTheFlowCameBefore) {
  std::mt19937_64 random{1};
  const Data payload = random_bytes(kMaxMtu, random);
  for (const Flow& flow : {ipv4(), ipv6()}) {
    Icrc sender{flow};
    Icrc receiver{flow};
    for (int i = 0; i < 2000; ++i) {
      const auto id = static_cast<std::uint16_t>(flow.source.ip.is_v4() ? random() % 3 : 0);
      Packet packet = random_packet(Opcode::kSendOnly, random);
      packet.payload = Bytes{payload}.first(kMaxMtu >> (4 * (random() % 3)));
      Data datagram(encoded_size(packet));
      Writer out{datagram.data()};
      sender.encode(id, packet, out);
      ASSERT_TRUE(datagram == encoded(flow, id, packet));
      ASSERT_EQ(receiver.verify(static_cast<std::uint16_t>(random() % 3), datagram), id);
    }
  }
}

TEST(Icrc, FitsWhatIsSentThoughThePayloadChanges) {
  std::vector<std::byte> payload(4091);
  const std::jthread scribbler{[&payload](const std::stop_token& stop) {
    volatile std::byte* const bytes = payload.data();
    for (unsigned i = 0; !stop.stop_requested(); ++i) bytes[i % 2 == 0 ? 100 : 4090] = std::byte(i);
  }};
  const Packet packet{.opcode = Opcode::kReadResponseOnly, .payload = payload};
  std::vector<std::byte> sent(encoded_size(packet));
  for (int i = 0; i < 20'000; ++i) {
    Writer out{sent.data()};
    encode(ipv4(), 7, packet, out);
    ASSERT_EQ(verify_icrc(ipv4(), 7, sent), 7);
  }
}

}  // namespace
}  // namespace roceway::wire
