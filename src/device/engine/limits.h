// The engine's limits, and the sizes by which its two ends count packets.
#pragma once

#include <cstddef>
#include <cstdint>

namespace roceway::engine {

// Reads and atomics that a queue pair has in flight, or serves, at once.
inline constexpr std::uint8_t kMaxReads = 16;
inline constexpr std::size_t kMaxMessage = std::size_t{1} << 30;
// What congestion control counts for a packet beside its payload: headers from Ethernet's up.
inline constexpr std::size_t kPacketOverhead = 64;
// No request of an engine's reaches further beyond the oldest PSN that the engine is waiting for.
inline constexpr std::uint32_t kMostAhead = 4096;

// The packets of a message. An empty message takes a packet too.
constexpr std::uint32_t packet_count(std::size_t length, std::uint32_t mtu) noexcept {
  return length <= mtu ? 1 : static_cast<std::uint32_t>((length + mtu - 1) / mtu);
}

}  // namespace roceway::engine
