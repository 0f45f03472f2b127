// The invariant CRC that ends every RoCEv2 packet.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "base/ip_address.h"
#include "wire/packet.h"

namespace roceway::wire {

// The fields of the IP and UDP headers that the ICRC covers, apart from lengths and the IP ID.
// IPv4 packets are taken to have DF set and no options, as RoCEv2 requires.
struct Flow {
  SocketAddress source;
  SocketAddress destination;
};

// The ICRC of a packet, from its BTH to its padding. `ip_id` counts on IPv4 only.
[[nodiscard]] std::uint32_t icrc(const Flow& flow, std::uint16_t ip_id, Bytes packet) noexcept;

// Writes the whole packet, encoded_size(packet) bytes.
void encode(const Flow& flow, std::uint16_t ip_id, const Packet& packet, Writer& out) noexcept;

// Checks the ICRC of a datagram that decode() accepts, and returns the IP ID for which it is right
// (0 on IPv6), if any. A UDP socket does not show the ID, but a CRC is linear, so the ID can be
// solved for; `likely_id` saves that work. A caller that accepts any ID has a check of 16 bits, and
// each bit of the ID that it knows adds one.
[[nodiscard]] std::optional<std::uint16_t> verify_icrc(const Flow& flow, std::uint16_t likely_id,
                                                       Bytes datagram) noexcept;

}  // namespace roceway::wire
