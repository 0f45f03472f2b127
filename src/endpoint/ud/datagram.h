// One datagram of a stream: a fragment of a message, an acknowledgement, or both.
#pragma once

#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "base/time.h"
#include "device/work.h"
#include "endpoint/address.h"

namespace roceway::endpoint {

// Every count of messages and datagrams starts here, so that each job crosses the wrap early.
inline constexpr std::uint32_t kFirstNumber = 0xffff'ffc0;

// How far `number` is ahead of `base` on the circle.
constexpr std::int32_t ahead_of(std::uint32_t base, std::uint32_t number) noexcept {
  return static_cast<std::int32_t>(number - base);
}

struct Acknowledgement {
  std::uint32_t largest = 0;
  std::uint64_t seen = 0;      // Bit i stands for datagram `largest - i`.
  std::uint32_t messages = 0;  // All messages before this number have been delivered.
  Duration delay{};            // The time since `largest` came.
  std::uint8_t credit = 0;     // Datagrams that may be in flight.
  bool marked = false;         // A datagram since the last acknowledgement had an ECN mark.
};

// A message is cut at multiples of kUnit. What is lost may be cut anew, for a smaller MTU.
struct Fragment {
  static constexpr std::size_t kUnit = 64;

  std::uint32_t message = 0;
  std::uint16_t offset = 0;
  std::uint16_t total = 0;  // The size of the whole message.
  Bytes data{};
};

struct Datagram {
  static constexpr std::size_t kHeaderSize = 56;

  Token to{};
  Token from{};
  // The MTU of the path that the datagram takes, which its sender has proven.
  std::uint32_t mtu = 0;
  device::RoceVersion version = device::RoceVersion::kV2;
  bool numbered = false;     // An unnumbered datagram is only an acknowledgement, and gets none.
  bool urgent = false;       // To be answered at once, even if it is not numbered.
  std::uint32_t number = 0;  // Never used twice, so each round trip is unambiguous.
  Acknowledgement ack{};
  Fragment fragment{};         // Without data, the datagram only asks what has arrived.
  Bytes introduction{};        // Sent until the receiver is known to have the sender's address.
  std::uint8_t exhausted = 0;  // The sender's credit, if this datagram uses it up.

  // The room for a fragment, beside an introduction of so many bytes.
  [[nodiscard]] static constexpr std::size_t room(std::uint32_t mtu,
                                                  std::size_t introduction = 0) noexcept {
    return (mtu - kHeaderSize - introduction) / Fragment::kUnit * Fragment::kUnit;
  }
  // Whether `bytes` is meant as a stream's datagram, and not as a control message.
  [[nodiscard]] static bool is_of_stream(Bytes bytes) noexcept {
    return bytes.size() >= 2 && bytes[1] == std::byte{0};
  }
  [[nodiscard]] std::size_t encode(std::byte* out) const noexcept;
  // The result borrows from `bytes`.
  [[nodiscard]] static std::optional<Datagram> decode(Bytes bytes) noexcept;
};

}  // namespace roceway::endpoint
