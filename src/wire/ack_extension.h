// What two engines add to an ACK packet, as its payload. A verbs peer is never sent one.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "base/time.h"

namespace roceway::wire {

struct AckExtension {
  enum class Kind : std::uint8_t {
    // The rest of the packet is an ordinary ACK or NAK.
    kAnswer = 0,
    // The same, and the requester is to confirm with a query that it keeps to the lower window.
    kRecall = 1,
    // From the requester: "I have sent all before this packet's PSN; where do you stand?" Unlike a
    // retransmission, it costs a receiver that is merely slow next to no room in its socket.
    kQuery = 2,
    // The same, from a requester whose window is too small for its next packet.
    kHungryQuery = 3,
  };
  static constexpr std::size_t kSize = 12;
  using Encoded = std::array<std::byte, kSize>;

  Kind kind = Kind::kAnswer;
  // Counts the windows granted, so that a late one is not taken for the latest. A query gives the
  // latest that the requester has seen.
  std::uint16_t serial = 0;
  // How much of the responder's socket buffer the requester may fill beyond what is acknowledged.
  std::uint32_t window = 0;
  // How long the responder sat on this acknowledgement.
  Duration delay{};

  [[nodiscard]] bool is_query() const noexcept { return kind >= Kind::kQuery; }

  [[nodiscard]] Bytes encode(Encoded& storage) const noexcept {
    Writer out{storage.data()};
    out.big_endian<1>(static_cast<std::uint8_t>(kind));
    out.big_endian<1>(0);
    out.big_endian<2>(serial);
    out.big_endian<4>(window);
    out.big_endian<4>(static_cast<std::uint64_t>(std::clamp<Duration>(delay, 0s, 4s).count()));
    return storage;
  }

  [[nodiscard]] static std::optional<AckExtension> decode(Bytes payload) noexcept {
    Reader in{payload};
    AckExtension extension;
    extension.kind = Kind{in.big_endian<1>()};
    in.bytes(1);
    extension.serial = in.big_endian<2>();
    extension.window = in.big_endian<4>();
    extension.delay = Duration{in.big_endian<4>()};
    if (!in.ok() || extension.kind > Kind::kHungryQuery) return std::nullopt;
    return extension;
  }
};

}  // namespace roceway::wire
