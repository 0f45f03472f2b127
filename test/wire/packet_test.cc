#include "wire/packet.h"

#include <gtest/gtest.h>

#include <cstring>
#include <tuple>

#include "test/wire/packets.h"

namespace roceway::wire {
namespace {

using namespace samples;
using T = OpcodeTraits;

std::vector<Opcode> all_opcodes() {
  std::vector<Opcode> opcodes;
  for (unsigned code = 0; code < 256; ++code) {
    const auto opcode = static_cast<Opcode>(code);
    if (traits(opcode).operation != Operation::kUnknown) opcodes.push_back(opcode);
  }
  return opcodes;
}

auto headers_of(const Packet& p) {
  return std::tie(p.opcode, p.solicited, p.migrated, p.fecn, p.becn, p.ack_request, p.pkey,
                  p.destination, p.psn, p.qkey, p.source, p.rkey, p.address, p.length,
                  p.swap_or_add, p.compare, p.syndrome, p.msn, p.original, p.immediate);
}

TEST(Codec, EveryOpcodeDecodesToWhatWasEncoded) {
  ASSERT_EQ(all_opcodes().size(), 24U);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random{seed};
    for (const Opcode opcode : all_opcodes()) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << " opcode " << static_cast<int>(opcode));
      Packet packet = random_packet(opcode, random);
      const std::size_t size = seed < 5 ? seed : seed == 5 ? kMaxMtu : random() % kMaxMtu;
      const Data payload = random_bytes(traits(opcode).has(T::kPayload) ? size : 0, random);
      packet.payload = payload;
      const Flow flow = seed % 2 == 0 ? ipv4() : ipv6();
      const Data datagram = encoded(flow, 0, packet);
      Packet decoded;
      ASSERT_TRUE(decode(datagram, decoded));
      ASSERT_TRUE(headers_of(decoded) == headers_of(packet));
      ASSERT_EQ(Data(decoded.payload.begin(), decoded.payload.end()), payload);
      ASSERT_EQ(verify_icrc(flow, 0, datagram), 0);
    }
  }
}

TEST(Codec, CongestionNotificationHasTheStandardBytes) {
  const Data cnp = encoded(ipv4(), 0, congestion_notification(Qpn{0x12'3456}));
  constexpr std::array<std::uint8_t, 28> kExpected{0x81, 0, 0xff, 0xff, 0x40, 0x12, 0x34, 0x56};
  ASSERT_EQ(cnp.size(), 32U);
  EXPECT_EQ(std::memcmp(cnp.data(), kExpected.data(), kExpected.size()), 0);
}

TEST(Codec, RnrTimersAreThoseOfTheSpecification) {
  constexpr std::array kMicroseconds{
      655'360, 10,     20,     30,     40,     60,      80,      120,     160,     240,    320,
      480,     640,    960,    1280,   1920,   2560,    3840,    5120,    7680,    10'240, 15'360,
      20'480,  30'720, 40'960, 61'440, 81'920, 122'880, 163'840, 245'760, 327'680, 491'520};
  for (unsigned code = 0; code < 32; ++code) {
    EXPECT_TRUE(is_rnr_nak(rnr_nak(code)) && !is_ack(rnr_nak(code))) << code;
    EXPECT_EQ(rnr_delay(rnr_nak(code)) / 1us, kMicroseconds.at(code)) << code;
  }
}

TEST(Codec, RefusesWhatIsNotWellFormed) {
  Packet packet;
  const Data large(kMaxPayload + 4);
  EXPECT_FALSE(decode(encoded(ipv4(), 0, {.payload = large}), packet));
  const Bytes word = Bytes{large}.first(4);
  EXPECT_FALSE(decode(encoded(ipv4(), 0, {.opcode = Opcode::kFetchAdd, .payload = word}), packet));
  const auto with_byte = [&](std::size_t index, std::uint8_t value) {
    Data datagram = encoded(ipv4(), 0, {});
    datagram[index] = std::byte{value};
    return decode(datagram, packet);
  };
  EXPECT_TRUE(with_byte(1, 0x00));
  EXPECT_FALSE(with_byte(1, 0x01)) << "a later version";
  EXPECT_FALSE(with_byte(1, 0x10)) << "padding without a payload";
  EXPECT_FALSE(with_byte(0, 0x24)) << "an unreliable connection's send";
}

TEST(Codec, TruncatedPacketIsRefused) {
  std::mt19937_64 random{1};
  const Data payload = random_bytes(41, random);
  for (const Opcode opcode : all_opcodes()) {
    Packet packet = random_packet(opcode, random);
    if (traits(opcode).has(T::kPayload)) packet.payload = payload;
    const Data whole = encoded(ipv6(), 0, packet);
    for (std::size_t size = 0; size < whole.size(); ++size) {
      const Data part(whole.begin(), whole.begin() + size);
      EXPECT_FALSE(decode(part, packet) && verify_icrc(ipv6(), 0, part))
          << "opcode " << static_cast<int>(opcode) << " size " << size;
    }
  }
}

TEST(Codec, RandomBytesAreReadWithinTheirBoundsAndRefused) {
  std::mt19937_64 random{1};
  const auto opcodes = all_opcodes();
  const Flow flow = ipv4();
  int decoded = 0;
  for (int i = 0; i < 10'000; ++i) {
    Data data = random_bytes(2 + random() % 64 + (i % 50 == 0 ? kMaxMtu - 8 : 0), random);
    data[0] = static_cast<std::byte>(opcodes[random() % opcodes.size()]);
    data[1] &= std::byte{0xf0};
    if (Packet packet; decode(data, packet)) {
      ++decoded;
      ASSERT_GE(packet.payload.data(), data.data() + kBthSize);
      ASSERT_LE(packet.payload.data() + packet.payload.size(), &data.back() - 3);
      ASSERT_NE(verify_icrc(flow, 0, data), 0);
    }
  }
  EXPECT_GT(decoded, 500);
}

}  // namespace
}  // namespace roceway::wire
