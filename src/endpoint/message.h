// The header of a message, which is the same on UD and RC.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bytes.h"

namespace roceway::endpoint {

struct MessageHeader {
  // The kind of an ordinary message for the layer above.
  static constexpr std::uint8_t kForListener = 0;
  // The kind of a message for the layer above whose sender waits to hear that it is delivered.
  static constexpr std::uint8_t kAwaited = 0x80;

  std::uint8_t id = 0;  // Passed to the listener.
  // kForListener, kAwaited, or the kind of the operation that the message stands for.
  std::uint8_t kind = kForListener;
  std::uint16_t number = 0;     // The low bits of the message's number.
  std::uint32_t delivered = 0;  // The sender has had all of the peer's messages before this number.

  // The first two fields are written with the message, and the others each time that it starts.
  static void write_type(std::byte* message, std::uint8_t id, std::uint8_t kind) noexcept {
    Writer{message}.big_endian<2>(std::uint32_t{id} << 8 | kind);
  }
  static void write_counts(std::byte* message, std::uint32_t number,
                           std::uint32_t delivered) noexcept {
    Writer out{message + 2};
    out.big_endian<2>(number & 0xffff);
    out.big_endian<4>(delivered);
  }
  [[nodiscard]] static MessageHeader read(Bytes message) noexcept {
    Reader in{message};
    return {in.big_endian<1>(), in.big_endian<1>(), in.big_endian<2>(), in.big_endian<4>()};
  }
};

inline constexpr std::size_t kMessageHeaderSize = 8;
// The size of the further header of a message that stands for a put, a get or an atomic, or answers
// one.
inline constexpr std::size_t kSoftwareRmaSize = 32;
// Room for the header that the layer above puts before a payload whose size is a power of two. The
// UCT transport offers this much as its largest header.
inline constexpr std::size_t kRoomForUpperHeader = 120;
// The most that an operation copies, unless the rank's largest message is smaller.
inline constexpr std::size_t kMaxMessage = (std::size_t{32} << 10) + kRoomForUpperHeader;
// The largest message of a rank with NICs: 8 KiB and a header of the layer above. Each message
// takes a whole receive buffer, and those are pinned.
inline constexpr std::size_t kMaxNicMessage = (std::size_t{8} << 10) + kRoomForUpperHeader;
// The largest message of a rank without NICs. An engine pays for each batch, and a message of this
// size is one batch at any MTU from 1024 up, and a full one on plain Ethernet. There the MTU is
// 1408, and 45 packets fit the 64 KiB of one send with UDP_SEGMENT. The 16 bytes that are left over
// hold the message's header, and the acknowledgement that rides on the last packet.
inline constexpr std::size_t kMaxEngineMessage = 45 * 1408 - 16;

// The size of a buffer that holds any message up to `size`, and any software RMA, in whole cache
// lines.
constexpr std::size_t buffer_for(std::size_t size) noexcept {
  return (kMessageHeaderSize + kSoftwareRmaSize + size + 63) / 64 * 64;
}
inline constexpr std::size_t kLargestBuffer = buffer_for(kMaxEngineMessage);

}  // namespace roceway::endpoint
