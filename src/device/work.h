// What is posted to a device, and what comes back.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/ip_address.h"
#include "device/memory/memory.h"
#include "wire/numbers.h"

namespace roceway::device {

// Switches choose among equal routes by a hash of the source port or the flow label, so a sender
// has this many flows to choose from.
inline constexpr std::uint8_t kFlows = 16;

// The two ends of a route. A NIC's port is always 4791.
struct Path {
  IpAddress local;
  SocketAddress remote;
  // The index of the interface to leave by, where the routes would not choose it.
  unsigned interface = 0;
  std::uint8_t flow = 0;  // The flow on which to send.

  bool operator==(const Path& other) const noexcept {
    return local == other.local && remote == other.remote;
  }
};

// RoCE v1 has no IP header, so it stays within a subnet. The engine speaks only v2.
enum class RoceVersion : std::uint8_t { kV1 = 1, kV2 = 2 };

enum class WorkKind : std::uint8_t {
  kSend,
  kWrite,
  kRead,
  kCompareSwap,
  kFetchAdd,
  // Only in completions:
  kReceive,
  kReceiveOfWrite,   // A write with immediate data used up a receive, and left its buffer alone.
  kReceiveOfCredit,  // A message that brought nothing but credit used up a receive.
  kFailure,          // A queue pair is now in its error state, mostly for a peer's bad request.
  kAcknowledged,     // The peer's device has `length` more of the queue pair's messages.
};

// The device borrows `buffer` until this request, or a later one of its queue pair, completes.
struct SendRequest {
  void* context = nullptr;  // This comes back in the completion.
  WorkKind kind = WorkKind::kSend;
  bool signalled = true;  // A request that fails completes either way.
  // The request starts only when the earlier reads and atomics have completed.
  bool fenced = false;
  // The source of a send or write; where a read's data, or an atomic's 8 old bytes, land.
  MutableBytes buffer{};
  Lkey lkey{};
  Rkey rkey{};
  std::uint64_t remote_address = 0;
  std::uint64_t operand = 0;  // What is added or swapped in.
  std::uint64_t compare = 0;
  std::optional<std::uint32_t> immediate{};
};

struct ReceiveRequest {
  void* context = nullptr;
  MutableBytes buffer{};
  Lkey lkey{};
};

enum class CompletionStatus : std::uint8_t {
  kOk,
  kFlushed,  // The queue pair was in its error state.
  kLocalLength,
  kLocalProtection,
  kRemoteAccess,
  kInvalidRequest,
  kRemoteOperation,
  kRetryExceeded,
  kDeviceError,
};

[[nodiscard]] constexpr const char* describe(CompletionStatus status) noexcept {
  switch (status) {
    case CompletionStatus::kOk:
      return "success";
    case CompletionStatus::kFlushed:
      return "the queue pair had failed before";
    case CompletionStatus::kLocalLength:
      return "a message did not fit its buffer";
    case CompletionStatus::kLocalProtection:
      return "a local buffer was not registered for its use, as when it was freed too early";
    case CompletionStatus::kRemoteAccess:
      return "a remote access had a wrong key or range, as when its memory was freed too early";
    case CompletionStatus::kInvalidRequest:
      return "a request was not valid, as when an address has gone or the two ends disagree on "
             "the MTU";
    case CompletionStatus::kRemoteOperation:
      return "the peer could not carry out a request, as when its NIC cannot reach the memory";
    case CompletionStatus::kRetryExceeded:
      return "no acknowledgement came (retry count exceeded); the usual causes are a peer that has "
             "died, a firewall or router that does not pass UDP port 4791, a VLAN, priority or MTU "
             "that differs along the path, and heavy loss";
    case CompletionStatus::kDeviceError:
      break;
  }
  return "the device has failed; see the kernel's log (dmesg)";
}

struct Completion {
  void* context = nullptr;
  WorkKind kind = WorkKind::kSend;
  CompletionStatus status = CompletionStatus::kOk;
  Qpn qpn{};  // The local queue pair.
  std::uint32_t length = 0;
  std::optional<std::uint32_t> immediate{};
  // Where a message lies until the next poll, if an engine has spared the copy to its buffer.
  const std::vector<Bytes>* pieces = nullptr;
  // Where a datagram came from.
  Qpn source{};
  Path path{};
  // Only the engine sets the next two.
  bool marked = false;  // A switch has marked the datagram with ECN.
  bool more = false;    // The next completion is of a datagram of the same batch.
};

}  // namespace roceway::device
