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

// Writes and checks the packets of one flow. It remembers what the headers below the BTH add to the
// CRC, so that a packet of the same size as the last takes one pass over its own bytes.
class Icrc {
 public:
  Icrc() = default;
  explicit Icrc(const Flow& flow) noexcept : flow_{flow}, v4_{flow.source.ip.is_v4()} {}

  [[nodiscard]] const Flow& flow() const noexcept { return flow_; }

  // Writes the whole packet, encoded_size(packet) bytes. `ip_id` counts on IPv4 only.
  void encode(std::uint16_t ip_id, const Packet& packet, Writer& out) noexcept;
  // Gives a packet that encode() has written the ICRC for another IP ID.
  void restamp(std::uint16_t ip_id, MutableBytes datagram) noexcept;
  // Checks the ICRC of a datagram that decode() accepts, and returns the IP ID for which it is
  // right (0 on IPv6), if any. A UDP socket does not show the ID, but a CRC is linear, so the ID
  // can be solved for; `likely_id` saves that work. A caller that accepts any ID has a check of 16
  // bits, and each bit of the ID that it knows adds one.
  [[nodiscard]] std::optional<std::uint16_t> verify(std::uint16_t likely_id,
                                                    Bytes datagram) noexcept;
  // As verify(), for a caller that knows the IP ID.
  [[nodiscard]] bool is_right(std::uint16_t ip_id, Bytes datagram) noexcept {
    return difference(ip_id, datagram) == 0;
  }

 private:
  // The XOR of the ICRC that a datagram has and the one that it should have.
  [[nodiscard]] std::uint32_t difference(std::uint16_t ip_id, Bytes datagram) noexcept;
  // The state of the CRC at the `bth` of a packet of `size` bytes.
  [[nodiscard]] std::uint32_t start(std::uint16_t ip_id, const std::byte* bth,
                                    std::size_t size) noexcept;

  Flow flow_;
  bool v4_ = false;
  std::uint32_t size_ = 0;
  // The CRC of the headers below the BTH, for `size_` and the IP ID 0.
  std::uint32_t of_headers_ = 0;
};

// Icrc::encode() and Icrc::verify() for a single packet.
inline void encode(const Flow& flow, std::uint16_t ip_id, const Packet& packet,
                   Writer& out) noexcept {
  Icrc{flow}.encode(ip_id, packet, out);
}
[[nodiscard]] inline std::optional<std::uint16_t> verify_icrc(const Flow& flow,
                                                              std::uint16_t likely_id,
                                                              Bytes datagram) noexcept {
  return Icrc{flow}.verify(likely_id, datagram);
}

}  // namespace roceway::wire
