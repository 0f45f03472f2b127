// What two engines add to acknowledgements and responses. A verbs peer is never sent any of it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "base/time.h"
#include "wire/numbers.h"
#include "wire/packet.h"

namespace roceway::wire {

// How long ago a request arrived, when its answer is sent. It takes the place of a response's MSN.
struct AckDelay {
  Duration time{};
  bool exact = false;  // Counted from the kernel's time of arrival, and not from when it was read.

  // In 24 bits: the flag, and a time of up to two seconds.
  [[nodiscard]] constexpr std::uint32_t encode() const noexcept {
    const auto units = std::clamp<Duration::rep>(time / kUnit, 0, kExact - 1);
    return static_cast<std::uint32_t>(units) | (exact && units < kExact - 1 ? kExact : 0);
  }
  [[nodiscard]] static constexpr AckDelay decode(std::uint32_t field) noexcept {
    return {kUnit * (field & (kExact - 1)), (field & kExact) != 0};
  }

 private:
  static constexpr Duration kUnit = 256ns;
  static constexpr std::uint32_t kExact = 1U << 23;
};

// An acknowledgement that rides on the last packet of a send, as its immediate data. The solicited
// bit tells it from the sender's own.
struct CarriedAck {
  static constexpr Duration kLongestDelay = 127us;  // This stands for any longer delay too.

  Psn expected;  // All requests before this one have been carried out.
  Duration delay{};
  bool all_read = false;  // The packet's sender awaits no response.

  // Whether `packet` can carry an acknowledgement. It must not grow past the others of its batch.
  [[nodiscard]] static constexpr bool fits(const Packet& packet, std::uint32_t mtu) noexcept {
    return (packet.opcode == Opcode::kSendOnly || packet.opcode == Opcode::kSendLast) &&
           packet.payload.size() + sizeof packet.immediate <= mtu;
  }
  constexpr void put_in(Packet& packet) const noexcept {
    const auto units = static_cast<std::uint32_t>(std::clamp(delay, 0ns, kLongestDelay) / 1us);
    packet.opcode =
        request_opcode(Opcode::kSendFirst, packet.opcode == Opcode::kSendOnly, true, true);
    packet.solicited = true;
    packet.immediate = (all_read ? 1U << 31 : 0) | units << 24 | expected.value();
  }
  // Leaves `packet` as it was before put_in().
  [[nodiscard]] static constexpr std::optional<CarriedAck> take_from(Packet& packet) noexcept {
    const bool only = packet.opcode == Opcode::kSendOnlyImmediate;
    if (!packet.solicited || (!only && packet.opcode != Opcode::kSendLastImmediate)) {
      return std::nullopt;
    }
    packet.opcode = request_opcode(Opcode::kSendFirst, only, true, false);
    packet.solicited = false;
    return CarriedAck{Psn{packet.immediate}, 1us * (packet.immediate >> 24 & 0x7f),
                      packet.immediate >> 31 != 0};
  }
};

// The payload of an ACK packet.
struct AckExtension {
  enum class Kind : std::uint8_t {
    // The rest of the packet is an ordinary ACK or NAK.
    kAnswer = 0,
    // From the requester: "I have sent all before this packet's PSN; where do you stand?" Unlike a
    // retransmission, it costs a receiver that is merely slow next to no room in its socket.
    kQuery = 1,
  };
  // PSNs, counted from the first that is missing.
  struct Range {
    std::uint16_t first = 0;
    std::uint16_t end = 0;
    bool operator==(const Range&) const = default;
  };
  static constexpr std::size_t kMostRanges = 32;
  using Encoded = std::array<std::byte, 16 + 4 * kMostRanges>;

  Kind kind = Kind::kAnswer;
  // The ACK delay of the last packet that is acknowledged.
  AckDelay delay{};
  // A query's place among all that the requester has sent. An answer repeats the highest seen.
  std::uint64_t probe = 0;
  // This many of the last PSNs that are acknowledged may still have responses to come.
  std::uint16_t unanswered = 0;
  // What has arrived beyond a gap, in rising order. If there are kMostRanges, there may be more.
  std::size_t range_count = 0;
  std::array<Range, kMostRanges> ranges{};

  [[nodiscard]] std::span<const Range> held() const noexcept {
    return std::span{ranges}.first(range_count);
  }

  [[nodiscard]] Bytes encode(Encoded& storage) const noexcept;
  [[nodiscard]] static std::optional<AckExtension> decode(Bytes payload) noexcept;
};

}  // namespace roceway::wire
