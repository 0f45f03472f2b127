// Sends and receives, as the layer above hands them in and gets them back.
#pragma once

#include <uct/api/uct.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "base/containers/list.h"
#include "base/os/dma_buf.h"
#include "protocol/match/chain.h"
#include "protocol/match/envelope.h"
#include "protocol/match/keyed_queues.h"

namespace roceway::protocol {

struct Peer;
class Series;

// Moves data that is not contiguous, or that the processor cannot touch. The data is gone through
// once, from the start, on any thread under the worker's lock.
class Packer {
 public:
  virtual ~Packer() = default;
  // Returns the bytes written. They may be a few less than fit in `out`, unless all the rest fits.
  [[nodiscard]] virtual std::size_t pack(MutableBytes out) noexcept = 0;
  virtual void unpack(Bytes in) noexcept = 0;
  // No more is to be packed or unpacked. What was unpacked is in the buffer when this returns.
  virtual void finish() noexcept {}
  // Exports the memory of a payload that has an address beside its packer, for a NIC to register.
  [[nodiscard]] virtual std::optional<DmaBuf> export_memory(MutableBytes /*memory*/) noexcept {
    return std::nullopt;
  }
};

struct Payload {
  // With a packer, `data` is null or an address at which only a NIC may reach the data.
  std::byte* data = nullptr;
  std::size_t size = 0;
  Packer* packer = nullptr;

  // Whether the data can be moved where it lies, by the kernel within a host or else by the
  // network.
  [[nodiscard]] bool is_in_reach(bool local) const noexcept {
    return packer == nullptr || (data != nullptr && !local);
  }
};

// The address and the packed key by which a receiver may read a message.
struct RemoteBuffer {
  std::uint64_t address;
  std::array<std::byte, 16> key;
};

enum class RequestKind : std::uint8_t {
  kSend,
  kReceive,
  kSeries,
  kFetch,  // A receive of the worker's own, which reads ahead. It is never handed back.
};

// The worker borrows a request and its payload from the post until it hands the request back.
struct Request : Link<Request> {
  explicit Request(RequestKind its_kind) noexcept : kind{its_kind} {}

  // Returns whether the request has finished, and if so keeps a poll from handing it back too.
  [[nodiscard]] bool take_if_finished() noexcept {
    if (finished) unlink();
    return finished;
  }

  const RequestKind kind;
  bool blocking = false;  // The program waits for the request at once.
  // The layer above sets this flag for a caller that spins on it in place of a completion, and
  // clears it when the worker hands the request back. The worker only reads it, for the diagnosis
  // of hangs.
  bool caller_polls = false;
  Envelope envelope;
  Payload payload;
  Peer* peer = nullptr;  // Null for a receive from any source.

  // Only the worker writes the fields below.
  bool finished = false;          // The request is over, though perhaps not yet handed back.
  std::uint32_t handle = 0;       // The number by which the peer names this request.
  std::uint32_t peer_handle = 0;  // The handle of the matching request at the peer.
  std::size_t moved = 0;          // Bytes of the payload dealt with.
  std::size_t to_move = 0;        // The bytes that both the message and the receive's buffer have.
  uct_mem_h registration = nullptr;
  Series* series = nullptr;  // The series of which this request is a part, if any.
};

struct Send : Request {
  enum class Role : std::uint8_t {
    kMessage,
    kCopy,          // The worker's stand-in for a send that finished early.
    kCancellation,  // Asks the peer to drop the send that `peer_handle` names.
  };

  Send() noexcept : Request{RequestKind::kSend} {}

  [[nodiscard]] bool is_copy() const noexcept { return role == Role::kCopy; }
  [[nodiscard]] bool is_cancellation() const noexcept { return role == Role::kCancellation; }

  bool synchronous = false;  // The send finishes only once a receive has matched.
  bool recurring = false;    // The buffer is worth registering, as it will be sent from again.

  bool cancelled = false;  // The outcome of a cancellation: no receive will get the message.

  // Only the worker writes the fields below.
  Role role = Role::kMessage;
  bool eager = false;  // The payload follows the header at once, with no rendezvous.
  // The receiver's keeper must act on the message, so it takes no mailbox.
  bool wakes_keeper = false;
  std::uint8_t flags = 0;     // The flags of the send's header.
  std::uint16_t carrier = 0;  // The number of the active message with the send's last byte.
  std::uint32_t serial = 0;   // The send's number among the program's messages to the peer.
  Chain copy{};               // The payload of a Role::kCopy.
};

struct Receive : Request {
  enum class Stage : std::uint8_t {
    kUnposted,    // The receive has yet to be posted, has matched, or was cancelled.
    kPosted,      // The receive waits for a message to match.
    kReadFailed,  // The matched message could not be read, and must come through the pipeline.
  };

  Receive() noexcept : Request{RequestKind::kReceive} {}

  [[nodiscard]] bool is_posted() const noexcept { return stage == Stage::kPosted; }

  // In a finished receive, `envelope` is the message's, and `to_move` is what was stored of it.
  std::size_t message_size = 0;

  // Only the worker writes the fields below.
  Stage stage = Stage::kUnposted;
  std::uint32_t reads_in_flight = 0;
  std::uint64_t order = 0;  // The receive's number in the order of posting.
  QueueLinks<Receive*> links;
  RemoteBuffer source{};
  uct_rkey_bundle_t key{};

 protected:
  explicit Receive(RequestKind its_kind) noexcept : Request{its_kind} {}
};

}  // namespace roceway::protocol
