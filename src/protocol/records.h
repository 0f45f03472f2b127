// What ranks say to each other. An active message is the sender's name and then any number of
// records, unaligned and little-endian. Each record starts with its kind, and with a Header or a
// Control. A change here changes endpoint::kWireVersion.
#pragma once

#include <bit>
#include <cstdint>

#include "protocol/match/envelope.h"

namespace roceway::protocol::record {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint8_t kMessageId = 0;  // UCT's ID of every active message.

enum class Kind : std::uint8_t {
  kEager,  // Header, a handle if kWantsFin, and the payload, or its 64-bit size if kFragmented.
  kRts,    // Header, a handle, a 64-bit size, a RemoteBuffer if either kRead flag is set.
  // Header, a handle of its own, and in 32 bits each the handle and the serial number of the send
  // that is to be dropped. That send has a handle only if kWantsFin is set.
  kCancel,
  kCancelled,  // Control: the cancellation `first` has the Verdict `index`.
  kFin,        // Control: the send `first` is over, and `size` bytes of it were read.
  kCts,        // Control: send `size` bytes of the send `first` to the receive `second`.
  kData,       // Control, and the next `size` bytes for the receive `second`.
  kCredit,     // Control: `size` more bytes of credit. `index` is 1 if it answers a request.
  kHello,      // Control, and the sender's address of `size` bytes. It comes before all else.
  kGoodbye,    // Control: the sender will post no more receives, and may be gone at any time.
  // See rma/records.h.
  kRmaFragment,
  kRmaReply,
  kRmaControl,
  // Control, and the next `size` bytes of the last header's message. No other header comes between
  // the fragments of a message.
  kEagerFragment,
  // Control: an offer of the mailbox `index` in the segment of process `first`, descriptor `second`
  // and token `size`.
  kMailbox,
  kRequestCredit,  // Control: a send that costs `size` waits for the answer.
  kRecallCredit,   // Control: up to `size` bytes of credit are to be returned.
  kReturnCredit,   // Control: the answer to a recall, with `size` bytes.
  // Control, and the next `size` bytes of a monitor message. `index` is 1 if they are its last.
  kMonitor,
};

enum class Verdict : std::uint8_t {
  kMatched,
  kDropped,
  // A matched probe has claimed the rendezvous. Its data will be asked for by a CTS, and not read.
  kClaimed,
};

// The flags of a header.
inline constexpr std::uint8_t kWantsFin = 1;
inline constexpr std::uint8_t kStarved = 2;  // The message had no credit, and is not charged.
inline constexpr std::uint8_t kReadNetwork = 4;
inline constexpr std::uint8_t kReadLocal = 8;
// Kept for a 16-byte extended communicator ID behind the header, which MPI sessions need.
inline constexpr std::uint8_t kExtendedContext = 16;
inline constexpr std::uint8_t kFragmented = 32;

inline constexpr std::size_t kLargestFragmented = std::size_t{1} << 20;

struct Header {
  Kind kind;
  std::uint8_t flags;
  std::uint16_t eager_size;
  Envelope envelope;
};

struct Control {
  Kind kind;
  std::uint8_t zero_8 = 0;
  std::uint16_t index = 0;
  std::uint32_t zero_32 = 0;
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  std::uint64_t size = 0;
};

// The most that an active message spends on anything but the payload of one eager message.
inline constexpr std::size_t kEagerOverhead = 8 + sizeof(Header) + 4;

}  // namespace roceway::protocol::record
