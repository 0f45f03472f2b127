// What the queue pairs of one engine share.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/containers/ring.h"
#include "base/counters/counters.h"
#include "base/settings/congestion_control.h"
#include "base/time.h"
#include "device/engine/key_table.h"
#include "device/engine/udp/bounce_buffer.h"
#include "device/engine/udp/loans.h"
#include "device/work.h"
#include "wire/opcode.h"

namespace roceway::engine {

// The bit of QueuePairInfo::extensions that stands for wire::AckExtension and all that rests on it.
inline constexpr std::uint8_t kExtendedAcks = 1;
inline constexpr std::uint8_t kMaxReads = 16;
inline constexpr std::size_t kMaxMessage = std::size_t{1} << 30;
// What congestion control counts for a packet beside its payload: headers from Ethernet's up.
inline constexpr std::size_t kPacketOverhead = 64;
// No request of an engine's reaches further beyond the oldest PSN that it is waiting for.
inline constexpr std::uint32_t kMostAhead = 4096;

struct Options {
  CongestionControl congestion = CongestionControl::kAuto;
  // In place of a random one for each queue pair, to test the wrap.
  std::optional<Psn> first_psn{};
  // Whether datagrams may come from NICs, whose IP IDs are unknown and leave a check of 16 bits. A
  // job's paths never join a NIC to an engine.
  bool serves_nics = false;
  Duration wall_offset{};  // As Clock's.
  bool scatters = false;   // Whether its user can take Completion::pieces.
};

// When a packet arrived.
struct Stamp {
  Instant time{};
  bool exact = false;  // By the kernel's word. Otherwise it is when the packet was read.
};

struct Context {
  Options options;
  KeyTable& keys;
  Counters& counters;
  std::size_t reorder_room = std::size_t{16} << 20;  // For packets behind a gap, by charge().
  std::vector<device::ReceiveRequest> receives{};  // Taken from the back, which is still in cache.
  Ring<device::Completion> completions{};
  SlotPool slots{};
  BounceBuffer bounce{};
};

// What both halves of a connected queue pair go by.
struct QueuePairAttributes {
  Qpn local{};
  Qpn remote{};
  std::uint32_t mtu = 0;
  std::uint32_t window = 0;  // Our own, which bounds the responses that we ask for.
  std::uint32_t peer_window = 0;
  bool extended = false;  // The peer is an engine.
};

// Full packets that may come next in order, and where their payloads go.
struct Run {
  wire::Opcode opcode{};
  Psn psn{};
  MutableBytes place{};
};

// An empty message takes a packet too.
constexpr std::uint32_t packet_count(std::size_t length, std::uint32_t mtu) noexcept {
  return length <= mtu ? 1 : static_cast<std::uint32_t>((length + mtu - 1) / mtu);
}

}  // namespace roceway::engine
