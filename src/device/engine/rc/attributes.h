// The attributes of a connected RC queue pair, which its requester and its responder both go by.
#pragma once

#include <cstdint>

#include "wire/numbers.h"

namespace roceway::engine {

// The bit of QueuePairInfo::extensions that stands for wire::AckExtension and all that rests on it.
inline constexpr std::uint8_t kExtendedAcks = 1;

struct QueuePairAttributes {
  Qpn local{};
  Qpn remote{};
  std::uint32_t mtu = 0;
  // Both windows are shares of a socket buffer, by charge().
  std::uint32_t window = 0;       // This end's, which bounds the read responses that it asks for.
  std::uint32_t peer_window = 0;  // The peer's, which bounds the sends and writes in flight.
  bool extended = false;          // The peer is an engine, and not a NIC or Soft-RoCE.
};

}  // namespace roceway::engine
