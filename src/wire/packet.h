// A RoCEv2 packet from the BTH on, which is the payload of its UDP datagram, and its codec.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bytes.h"
#include "base/time.h"
#include "wire/mtu.h"
#include "wire/numbers.h"
#include "wire/opcode.h"

namespace roceway::wire {

inline constexpr std::uint16_t kRocePort = 4791;
inline constexpr std::uint16_t kLowestFlowPort = 0xc000;  // The lowest of a NIC's source ports.
inline constexpr std::size_t kBthSize = 12;
inline constexpr std::size_t kIcrcSize = 4;
inline constexpr std::size_t kMaxHeaderSize = 40;

// The first byte of the AETH.
enum class Syndrome : std::uint8_t {
  kAck = 0x1f,  // With no credit count, as from a queue pair with a shared receive queue.
  kRnrNak = 0x20,
  kSequenceError = 0x60,
  kInvalidRequest = 0x61,
  kRemoteAccessError = 0x62,
  kRemoteOperationError = 0x63,
};

constexpr bool is_ack(Syndrome syndrome) noexcept { return static_cast<unsigned>(syndrome) < 0x20; }
constexpr bool is_rnr_nak(Syndrome syndrome) noexcept {
  return static_cast<unsigned>(syndrome) >> 5 == 1;
}
constexpr Syndrome rnr_nak(unsigned timer) noexcept {
  return static_cast<Syndrome>(static_cast<unsigned>(Syndrome::kRnrNak) | timer);
}
// How long an RNR NAK asks the requester to wait.
constexpr Duration rnr_delay(Syndrome syndrome) noexcept {
  const unsigned code = static_cast<unsigned>(syndrome) & 0x1f;
  if (code == 1) return 10us;
  const unsigned timer = code == 0 ? 32 : code;
  return (timer % 2 == 0 ? 10us : 15us) * (1 << (timer / 2));
}

// Every field that some opcode has. The fields of headers that `opcode` lacks are ignored.
struct Packet {
  // BTH.
  Opcode opcode = Opcode::kSendOnly;
  bool solicited = false;
  bool migrated = false;
  bool fecn = false;
  bool becn = false;
  bool ack_request = false;
  std::uint16_t pkey = 0xffff;
  Qpn destination{};
  Psn psn{};
  // DETH.
  Qkey qkey{};
  Qpn source{};
  // RETH and AtomicETH.
  Rkey rkey{};
  std::uint64_t address = 0;
  std::uint32_t length = 0;
  std::uint64_t swap_or_add = 0;
  std::uint64_t compare = 0;
  // AETH and AtomicAckETH.
  Syndrome syndrome = Syndrome::kAck;
  std::uint32_t msn = 0;
  std::uint64_t original = 0;
  // ImmDt.
  std::uint32_t immediate = 0;

  Bytes payload{};  // Borrowed. Without the padding.
};

constexpr std::size_t padding(std::size_t payload_size) noexcept { return -payload_size & 3; }

constexpr std::size_t encoded_size(const Packet& packet) noexcept {
  return traits(packet.opcode).header_size + packet.payload.size() +
         padding(packet.payload.size()) + kIcrcSize;
}

// The CNP that tells the sender with the queue pair `sender` to slow down.
constexpr Packet congestion_notification(Qpn sender) noexcept {
  return {.opcode = Opcode::kCongestionNotification, .becn = true, .destination = sender};
}

// Writes the BTH and the extension headers. The payload, the padding and the ICRC follow them.
void encode_headers(const Packet& packet, Writer& out) noexcept;

// If an encoded packet is a UD one, sets its PSN to 0. That leaves its ICRC wrong.
void clear_datagram_psn(MutableBytes packet) noexcept;

// Whether a datagram starts with just this BTH: with no padding, no flag, and the default
// partition.
inline bool has_plain_bth(Bytes datagram, Opcode opcode, Qpn destination, Psn psn) noexcept {
  Reader in{datagram};
  const std::uint64_t first = std::uint64_t{static_cast<std::uint8_t>(opcode)} << 24 | 0xffff;
  return in.big_endian<8>() == (first << 32 | static_cast<std::uint32_t>(destination)) &&
         in.big_endian<4>() == psn.value();
}

// Reads a datagram, without checking its ICRC. Returns false if it is not well formed.
[[nodiscard]] bool decode(Bytes datagram, Packet& packet) noexcept;

}  // namespace roceway::wire
