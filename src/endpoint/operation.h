// One thing that a connection was asked to do, other than to send a message that it copies.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/containers/list.h"
#include "endpoint/memory/buffer_pool.h"
#include "endpoint/memory/memory.h"
#include "endpoint/message.h"

namespace roceway::endpoint {

struct Lane;

// Who wants to hear that an operation has ended. Both functions are optional.
struct Callback {
  // Gets what a read or an atomic fetched into the operation's own buffer.
  void (*unpack)(void* argument, const void* data, std::size_t size) = nullptr;
  void* unpack_argument = nullptr;
  void (*done)(void* argument, bool succeeded) = nullptr;
  void* done_argument = nullptr;
  const void* owner = nullptr;  // For Connection::disown() and cancel().
};

// It names no queue pair and no single key, and is kept whole until the peer has acknowledged it.
// So it can be posted again on another rail.
struct Operation : Link<Operation> {
  enum class Kind : std::uint8_t {
    kSend,  // A message that ends in `local`. Its own buffer has the `operand` bytes before that.
    kWrite,
    kRead,
    // Atomics, on as many bytes as `local` has: 4 or 8. All fetch the old value.
    kCompareSwap,
    kFetchAdd,
    kFetchAnd,
    kFetchOr,
    kFetchXor,
    kSwap,
    // A connection's own.
    kReply,
    kFlush,  // It ends when all before it have.
    kFence,  // And nothing after it starts before that.
  };

  [[nodiscard]] bool is_transfer() const noexcept {
    return kind == Kind::kWrite || kind == Kind::kRead;
  }
  [[nodiscard]] bool is_atomic() const noexcept {
    return kind >= Kind::kCompareSwap && kind <= Kind::kSwap;
  }
  // Whether the memory at either end is a dma-buf, which the processor cannot touch.
  [[nodiscard]] bool needs_nics() const noexcept {
    return kind == Kind::kRead && ((registration != nullptr && registration->is_dma_buf) ||
                                   (key[kEngineRail] == Rkey{} && key != PackedKey{}));
  }

  Kind kind = Kind::kFlush;

  // The rest of this block is the sequence's.
  bool cleared = false;  // It has waited for all that it must.
  bool started = false;
  bool in_flight = false;
  bool awaits_reply = false;
  bool striped = false;
  bool lacked_nics = false;  // It or a part of it needed them, and so it fails.
  bool cancelled =
      false;  // It is not to start, or to start again, and `local` is not to be touched.
  bool has_copy = false;       // `local` lies in one of the sequence's copies.
  std::uint32_t position = 0;  // In the send log, of the first message that follows it.
  std::uint32_t number = 0;    // Of its message, or of the next one after it.
  std::uint32_t ticket = 0;    // Which write of its lane it is, or what its reply quotes.
  Lane* lane = nullptr;        // Null on the stream.
  Buffer* message = nullptr;   // Holds the message that stands for it, while that is in flight.

  Buffer* buffer = nullptr;  // Its own, if it has one.
  MutableBytes local;        // In that buffer, or the caller's memory.
  const Registration* registration = nullptr;
  PackedKey key{};
  std::uint64_t remote_address = 0;
  std::uint64_t operand = 0;
  std::uint64_t compare = 0;
  Callback callback;
};

}  // namespace roceway::endpoint
