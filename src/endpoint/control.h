// The datagrams by which two transports find a path, connect, and check on each other. They always
// go between the engines, whichever device carries the data.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "device/device.h"
#include "endpoint/address.h"

namespace roceway::endpoint {

struct ControlMessage {
  enum class Kind : std::uint8_t {
    kPing,     // Needs no connection.
    kPong,     // As large as its ping, so it proves the path for that size in both directions.
    kRequest,  // To connect over the path that it came on.
    kAccept,
    kConfirm,  // Both queue pairs are connected. A NIC would drop what is sent before that.
    kReset,    // The sender has given the connection up.
  };

  Kind kind = Kind::kPing;
  Token to{};
  Token from{};
  // A ping or a pong is padded to this size, unless it is 0. A request gives the path's MTU.
  std::uint32_t mtu = 0;
  // In a request and an accept: the sender's queue pair, the entry of its keys that goes with it,
  // and the version that its NIC is to speak, unless it is the engine's.
  device::QueuePairInfo queue_pair{};
  std::uint8_t rail = 0;
  device::RoceVersion version = device::RoceVersion::kV2;
  // In a request: the sender's published address.
  std::array<std::byte, Address::kSize> address{};
  std::array<std::byte, Address::kHostSize> host{};

  // `out` has room for the largest MTU. Returns the size.
  [[nodiscard]] std::size_t encode(std::byte* out) const noexcept;
  [[nodiscard]] static std::optional<ControlMessage> decode(Bytes datagram) noexcept;
};

}  // namespace roceway::endpoint
