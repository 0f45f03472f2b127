// Flows, random packets and their encoding, for the tests of the codec and the ICRC.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "wire/icrc.h"

namespace roceway::wire::samples {

using Data = std::vector<std::byte>;

inline Flow flow_between(const char* source, const char* destination) {
  return {{IpAddress::parse(source).value(), 49'152},
          {IpAddress::parse(destination).value(), kRocePort}};
}
inline Flow ipv4() { return flow_between("192.0.2.1", "192.0.2.2"); }
inline Flow ipv6() { return flow_between("2001:db8::1", "2001:db8::2"); }

inline Data random_bytes(std::size_t size, std::mt19937_64& random) {
  Data data(size);
  for (std::byte& byte : data) byte = static_cast<std::byte>(random());
  return data;
}

inline Data encoded(const Flow& flow, std::uint16_t ip_id, const Packet& packet) {
  Data data(encoded_size(packet));
  Writer out{data.data()};
  encode(flow, ip_id, packet, out);
  EXPECT_EQ(out.size(), data.size());
  return data;
}

// In the packet, the fields that `opcode` lacks keep their defaults.
inline Packet random_packet(Opcode opcode, std::mt19937_64& random) {
  using T = OpcodeTraits;
  const auto bits = [&](int count) { return static_cast<std::uint32_t>(random() >> (64 - count)); };
  const T kind = traits(opcode);
  Packet packet{.opcode = opcode, .destination = Qpn{bits(24)}, .psn = Psn{random()}};
  for (bool* const flag :
       {&packet.solicited, &packet.migrated, &packet.fecn, &packet.becn, &packet.ack_request}) {
    *flag = bits(1) != 0;
  }
  packet.pkey = static_cast<std::uint16_t>(bits(16));
  if (kind.has(T::kDeth)) packet.qkey = Qkey{bits(32)};
  if (kind.has(T::kDeth)) packet.source = Qpn{bits(24)};
  if (kind.has(T::kReth | T::kAtomicEth)) packet.rkey = Rkey{bits(32)};
  if (kind.has(T::kReth | T::kAtomicEth)) packet.address = random();
  if (kind.has(T::kReth)) packet.length = bits(32);
  if (kind.has(T::kAtomicEth)) packet.swap_or_add = random();
  if (kind.has(T::kAtomicEth)) packet.compare = random();
  if (kind.has(T::kAeth)) packet.syndrome = static_cast<Syndrome>(bits(8));
  if (kind.has(T::kAeth)) packet.msn = bits(24);
  if (kind.has(T::kAtomicAckEth)) packet.original = random();
  if (kind.has(T::kImmediate)) packet.immediate = bits(32);
  return packet;
}

}  // namespace roceway::wire::samples
