// A request to a connection: a read, a write, an atomic, a flush or a send without a copy.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/containers/list.h"
#include "endpoint/memory/buffer_pool.h"
#include "endpoint/memory/memory.h"
#include "endpoint/message.h"

namespace roceway::endpoint {

class Lane;

// The functions to call when an operation has ended. Both functions are optional.
struct Callback {
  // Gets what a read or an atomic fetched into the operation's own buffer.
  void (*unpack)(void* argument, const void* data, std::size_t size) = nullptr;
  void* unpack_argument = nullptr;
  void (*done)(void* argument, bool succeeded) = nullptr;
  void* done_argument = nullptr;
  const void* owner = nullptr;  // For Connection::disown() and cancel().
};

// An operation names no queue pair and no single key, and is kept whole until the peer has
// acknowledged it. So it can be posted again on another rail.
struct Operation : Link<Operation> {
  enum class Kind : std::uint8_t {
    kSend,  // A message: `operand` bytes from the operation's own buffer, and then `local`.
    kWrite,
    kRead,
    // Atomics, on as many bytes as `local` has: 4 or 8. All fetch the old value.
    kCompareSwap,
    kFetchAdd,
    kFetchAnd,
    kFetchOr,
    kFetchXor,
    kSwap,
    // Only the connection itself makes the kinds from here on.
    kReply,
    kFlush,  // Ends when all operations before it have.
    kFence,  // Like kFlush, and nothing after it starts until then.
  };
  // An operation moves down this list, and may skip states. A replay takes it back to kCleared.
  enum class State : std::uint8_t {
    kQueued,
    kCleared,   // The ordering rules have let the operation start, but it is still to be sent.
    kInFlight,  // A queue pair or the UD stream is carrying the operation.
    kLanded,    // The operation has been carried, or has started with nothing to send.
  };

  [[nodiscard]] bool is_cleared() const noexcept { return state != State::kQueued; }
  [[nodiscard]] bool has_started() const noexcept { return state >= State::kInFlight; }
  [[nodiscard]] bool is_in_flight() const noexcept { return state == State::kInFlight; }
  [[nodiscard]] bool is_transfer() const noexcept {
    return kind == Kind::kWrite || kind == Kind::kRead;
  }
  [[nodiscard]] bool is_atomic() const noexcept {
    return kind >= Kind::kCompareSwap && kind <= Kind::kSwap;
  }
  // Whether the memory at either end is a dma-buf, which the processor cannot touch.
  [[nodiscard]] bool needs_nics() const noexcept {
    return kind == Kind::kRead && ((registration != nullptr && registration->is_dma_buf) ||
                                   (key[kEngineIndex] == Rkey{} && key != PackedKey{}));
  }

  Kind kind = Kind::kFlush;

  // The send queue alone uses the fields from here to `message`.
  State state = State::kQueued;
  // The five flags are independent properties, and no steps of `state`.
  bool awaits_reply = false;   // A software RMA waits for its reply, in flight or landed.
  bool striped = false;        // The operation is a share of a transfer over several lanes.
  bool lacked_nics = false;    // The operation fails, as one of its parts lacked NICs.
  bool cancelled = false;      // The operation is not to start again, nor `local` to be touched.
  bool has_copy = false;       // `local` lies in a private copy.
  std::uint32_t position = 0;  // The send log's end when the operation was submitted.
  std::uint32_t number = 0;  // The number of the operation's message, or else of the next message.
  std::uint32_t write_number = 0;  // Counts the writes that were posted on `lane` before this one.
  std::uint32_t request_id = 0;    // Matches a software RMA with its reply.
  Lane* lane = nullptr;            // Null if the operation goes as a message.
  Buffer* message = nullptr;       // Holds the message that stands for the operation in flight.

  Buffer* buffer = nullptr;  // The operation's own buffer, if it has one.
  MutableBytes local;        // Lies in `buffer`, or in the caller's memory.
  const Registration* registration = nullptr;
  PackedKey key{};
  std::uint64_t remote_address = 0;
  std::uint64_t operand = 0;
  std::uint64_t compare = 0;
  Callback callback;
};

}  // namespace roceway::endpoint
