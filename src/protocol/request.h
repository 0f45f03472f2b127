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

// Data that is not contiguous, or that the processor cannot touch. It is gone through once, from
// the start, and any thread may do that under the worker's lock.
class Packer {
 public:
  virtual ~Packer() = default;
  // Returns the bytes written. They may be a few less than `out` holds, unless it holds the rest.
  [[nodiscard]] virtual std::size_t pack(MutableBytes out) noexcept = 0;
  virtual void unpack(Bytes in) noexcept = 0;
  // No more is to be packed or unpacked. What was unpacked is in the buffer when this returns.
  virtual void finish() noexcept {}
  // For a payload that has an address beside its packer.
  [[nodiscard]] virtual std::optional<DmaBuf> export_memory(MutableBytes /*memory*/) noexcept {
    return std::nullopt;
  }
};

struct Payload {
  // Beside a packer, it is null or an address at which only a NIC may reach the data.
  std::byte* data = nullptr;
  std::size_t size = 0;
  Packer* packer = nullptr;

  // Whether the data can be moved where it lies, by the kernel within a host or else by the
  // network.
  [[nodiscard]] bool is_in_reach(bool local) const noexcept {
    return packer == nullptr || (data != nullptr && !local);
  }
};

// From where a receiver may read a message.
struct RemoteBuffer {
  std::uint64_t address;
  std::array<std::byte, 16> key;
};

// The worker borrows it, and its payload, from its post until it is given back as finished.
struct Request : Link<Request> {
  explicit Request(bool send) noexcept : is_send{send} {}

  // For the call that posts it: one that has finished already is not given back by a poll.
  [[nodiscard]] bool take_if_finished() noexcept {
    if (finished) unlink();
    return finished;
  }

  const bool is_send;
  bool is_series = false;
  bool blocking = false;  // The program waits for it at once.
  bool bare = false;      // For the layer above: it is no part of a larger object.
  Envelope envelope;
  Payload payload;
  Peer* peer = nullptr;  // Null for a receive from any source.

  // The worker's own.
  bool finished = false;
  std::uint32_t handle = 0;       // By which the peer names it.
  std::uint32_t peer_handle = 0;  // Of its counterpart.
  std::size_t moved = 0;          // Bytes of the payload dealt with.
  std::size_t to_move = 0;        // What both the message and the receive's buffer hold.
  uct_mem_h registration = nullptr;
  Series* series = nullptr;  // Of which it is a part.
};

struct Send : Request {
  Send() noexcept : Request{true} {}

  bool synchronous = false;  // Finishes only once a receive has matched.
  bool recurring = false;    // Its buffer is worth registering, as it will be sent from again.

  bool cancelled = false;  // The outcome of a cancellation: no receive will get the message.

  // The worker's own.
  bool is_cancellation = false;  // It asks the peer to drop the message that `peer_handle` names.
  bool eager = false;
  bool wakes_keeper = false;  // The receiver's keeper must act on it, so it takes no mailbox.
  bool is_copy = false;       // Of a send that was given back early. It lives in the worker's pool.
  std::uint8_t flags = 0;     // Of its header.
  std::uint16_t carrier = 0;  // Peer::messages_sent, once that counts the last of its bytes.
  std::uint32_t serial = 0;   // Among the program's messages to the peer.
  Chain copy{};
};

struct Receive : Request {
  Receive() noexcept : Request{false} {}

  // When it has finished, `envelope` is that of the message, and `to_move` what was stored of it.
  std::size_t message_size = 0;

  // The worker's own.
  bool posted = false;  // And not yet matched.
  bool is_fetch = false;
  bool read_failed = false;
  std::uint32_t reads_in_flight = 0;
  std::uint64_t order = 0;  // Of posting.
  QueueLinks<Receive*> links;
  RemoteBuffer source{};
  uct_rkey_bundle_t key{};
};

}  // namespace roceway::protocol
