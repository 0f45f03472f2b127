// The rank's buffers for what it sends, and one connection's share of them.
#pragma once

#include <algorithm>

#include "endpoint/memory/buffer_pool.h"
#include "endpoint/message.h"

namespace roceway::endpoint {

struct SendBuffers {
  // The largest message that has no large buffer to itself.
  static constexpr std::size_t kMostPacked = 4096 + 112;

  SendBuffers(Memory& memory, std::size_t largest) noexcept
      : max_message{largest},
        small{memory, 256},
        medium{memory, kMostPacked + 16},
        large{memory, buffer_for(largest)},
        replies{memory, buffer_for(kMaxMessage), 1U << kEngineIndex} {}

  // Gives each pool for sends its first slab, so that no send depends on memory that can still be
  // registered. Returns false if that fails.
  [[nodiscard]] bool preallocate() noexcept {
    for (BufferPool* const pool : {&small, &medium, &large}) {
      Buffer* const buffer = pool->take();
      if (buffer == nullptr) return false;
      BufferPool::give_back(*buffer);
    }
    return true;
  }
  // The most that an operation copies.
  [[nodiscard]] std::size_t max_copy() const noexcept { return std::min(max_message, kMaxMessage); }

  std::size_t max_message;
  BufferPool small;
  BufferPool medium;
  BufferPool large;
  // Holds the replies to the reads of a peer without a NIC, which asks for more at a time.
  BufferPool replies;
};

class BufferShare {
 public:
  explicit BufferShare(SendBuffers& buffers) noexcept : buffers_{buffers} {}

  [[nodiscard]] std::size_t max_message() const noexcept { return buffers_.max_message; }
  [[nodiscard]] std::size_t max_copy() const noexcept { return buffers_.max_copy(); }
  // Whether take() will succeed. A peer that is stopped must not hold all of the large buffers,
  // and each peer may have one.
  [[nodiscard]] bool has_room() const noexcept {
    return !buffers_.large.exhausted() &&
           (large_ == 0 || (large_ < kMostLarge && buffers_.large.in_use() < kMostLargeInAll));
  }
  [[nodiscard]] bool is_quarter_used() const noexcept { return large_ >= kMostLarge / 4; }

  // Returns null if no buffer is to be had.
  [[nodiscard]] Buffer* take(std::size_t size) noexcept {
    Buffer* buffer = size <= buffers_.small.buffer_size()    ? buffers_.small.take()
                     : size <= buffers_.medium.buffer_size() ? buffers_.medium.take()
                                                             : nullptr;
    if (buffer != nullptr) return buffer;
    if (size > buffers_.large.buffer_size()) [[unlikely]] {
      return buffers_.replies.take();
    }
    buffer = buffers_.large.take();
    if (buffer != nullptr) ++large_;
    return buffer;
  }
  void give_back(Buffer& buffer) noexcept {
    if (buffer.pool == &buffers_.large) --large_;
    BufferPool::give_back(buffer);
  }
  // Counts a buffer that the caller took from the large pool directly.
  void adopt_large() noexcept { ++large_; }

 private:
  static constexpr std::uint32_t kMostLarge = 64;
  static constexpr std::size_t kMostLargeInAll = 512;

  SendBuffers& buffers_;
  std::uint32_t large_ = 0;
};

}  // namespace roceway::endpoint
