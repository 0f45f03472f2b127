// The datagrams by which two transports prove paths, open and close queue pairs, and check on each
// other. All but pings and pongs go between the engines, whichever device carries the data.
#pragma once

#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "device/device.h"
#include "endpoint/address.h"
#include "endpoint/path/flows.h"

namespace roceway::endpoint {

// A ping carries the time at which it was sent in this unit, modulo 2^32.
inline constexpr Duration kStampUnit = 64ns;
constexpr std::uint32_t stamp_of(Instant now) noexcept {
  return static_cast<std::uint32_t>(now.time_since_epoch() / kStampUnit);
}

// What one end of a closed queue pair had received through it.
struct Report {
  std::uint32_t messages = 0;  // The number of the next message that its connection expects.
  std::uint32_t writes = 0;    // The number of writes known to have been carried out.
  bool operator==(const Report&) const = default;
};

struct ControlMessage {
  // A datagram of a stream has 0 in the byte that holds the kind.
  enum class Kind : std::uint8_t {
    kPing = 1,  // A ping needs no connection.
    kPong,      // As large as its ping, so it proves the path for that size in both directions.
    kRequest,   // Asks for a queue pair on the addresses by which it came.
    kAccept,
    kConfirm,  // Both queue pairs are connected. A NIC would drop what is sent before that.
    kRefuse,
    kClose,   // The sender's queue pair is no more. It waits for the receiver's report.
    kClosed,  // Like kClose, but the sender has the receiver's report.
    kReset,   // The sender has given the connection up.
  };

  // On which flow a ping is to be answered. A pong repeats its ping's value.
  enum class Reply : std::uint8_t {
    kAsUsual,
    kTry,   // On `flows.back`, this once.
    kMove,  // On `flows.back`, which is to carry all that goes on this path from now on.
  };
  // Why a queue pair is closed, where it has not failed.
  enum class Reason : std::uint8_t {
    kOutdated,  // The queue pair's path has changed.
    kSilent,    // The queue pair's flow was dead, so its successor is verified before use.
    kReleased,  // Another peer wants the permit, so the queue pair is not to be replaced.
  };

  Kind kind = Kind::kPing;
  Token to{};
  Token from{};
  // A ping or a pong is padded to prove this MTU. A request gives the path's MTU.
  std::uint32_t mtu = 0;
  // The entry of the sender's keys that goes with its queue pair, and what a NIC is to speak.
  std::uint8_t device_index = 0;
  device::RoceVersion version = device::RoceVersion::kV2;

  // The fields of a ping and a pong.
  std::uint32_t stamp = 0;      // When the ping was sent, by its sender's clock.
  Qpn nic_datagrams{};          // The UD queue pair of the NIC at the sender's address, or 0.
  bool nic_is_crowded = false;  // The sender's NIC may drop pings, so silence proves nothing.
  bool afresh = false;  // The path has been away, so a NIC is to look its addresses up again.
  Reply reply = Reply::kAsUsual;
  FlowPair flows{};
  Bytes introduction{};  // Also in a request, which may be the first that the peer hears.

  // The fields of all other kinds.
  std::uint32_t lane = 0;
  device::QueuePairInfo queue_pair{};
  Report report{};
  // Why the queue pair was closed, or the connection given up.
  device::CompletionStatus cause = device::CompletionStatus::kOk;
  Reason reason = Reason::kOutdated;
  // The fields of a request. Lane describes `slot`, and LaneHandshake `needs_verification`.
  std::uint8_t slot = 0;
  bool needs_verification = false;
  bool may_evict = false;  // The requester is so busy that an idle peer is to make room for it.
  // The requester moves so much between the NICs that the usual limit on peers does not apply.
  bool for_transfers = false;
  // The sender of a pong gets so many pings that it asks for fewer.
  bool ping_overload = false;

  [[nodiscard]] bool is_ping_or_pong() const noexcept { return kind <= Kind::kPong; }
  [[nodiscard]] bool introduces() const noexcept { return kind <= Kind::kRequest; }
  // `out` has room for the largest MTU. Returns the size.
  [[nodiscard]] std::size_t encode(std::byte* out) const noexcept;
  // The result borrows from `datagram`.
  [[nodiscard]] static std::optional<ControlMessage> decode(Bytes datagram) noexcept;
};

}  // namespace roceway::endpoint
