// One thing that a connection was asked to do.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/list.h"
#include "endpoint/buffer_pool.h"
#include "endpoint/memory.h"

namespace roceway::endpoint {

class Connection;

// A message starts with its kind for the layer above, three zero bytes, and its number.
inline constexpr std::size_t kMessageHeaderSize = 8;
// The largest message, and the most that an operation copies: 32 KiB and a header from above.
inline constexpr std::size_t kMaxMessage = (std::size_t{32} << 10) + 120;
inline constexpr std::size_t kLargestBuffer = kMessageHeaderSize + kMaxMessage;

// Who wants to hear that an operation has ended. Both functions are optional.
struct Callback {
  // Gets what a read or an atomic fetched into the operation's own buffer.
  void (*unpack)(void* argument, const void* data, std::size_t size) = nullptr;
  void* unpack_argument = nullptr;
  void (*done)(void* argument, bool succeeded) = nullptr;
  void* done_argument = nullptr;
  const void* owner = nullptr;  // For Connection::disown().
};

// It names no queue pair and no single key, and is kept whole until the peer has acknowledged it.
// So it can be posted again on another rail.
struct Operation : Link<Operation> {
  enum class Kind : std::uint8_t { kMessage, kWrite, kRead, kCompareSwap, kFetchAdd, kFlush };

  Kind kind = Kind::kFlush;
  bool fenced = false;  // Starts only when all before it have ended.
  bool posted = false;
  Connection* connection = nullptr;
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
