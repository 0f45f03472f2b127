// Buffers for received messages that cannot be delivered yet, for all peers.
#pragma once

#include "base/log.h"
#include "endpoint/memory/buffer_pool.h"
#include "endpoint/message.h"

namespace roceway::endpoint {

// A message in a buffer of its own. Whoever takes the message gives the buffer back.
struct PooledMessage {
  Buffer* buffer = nullptr;
  std::size_t size = 0;

  [[nodiscard]] MutableBytes bytes() const noexcept { return buffer->memory.first(size); }
};

// The buffers are not registered with any NIC.
class ReassemblyPool {
 public:
  explicit ReassemblyPool(Memory& memory) noexcept
      : small_{memory, kSmall, 1U << kEngineIndex},
        medium_{memory, kMedium, 1U << kEngineIndex},
        large_{memory, kLargestBuffer, 1U << kEngineIndex} {}

  // Whether only messages that cannot wait should be given a buffer.
  [[nodiscard]] bool crowded() const noexcept {
    return small_.in_use() + medium_.in_use() + large_.in_use() >= kCrowded;
  }
  [[nodiscard]] PooledMessage take(std::size_t size) noexcept {
    Buffer* const buffer = (size <= kSmall ? small_ : size <= kMedium ? medium_ : large_).take();
    if (buffer == nullptr) panic("there is no memory for a message that has arrived");
    return {buffer, size};
  }

 private:
  static constexpr std::size_t kSmall = 1024;
  static constexpr std::size_t kMedium = 16 * kSmall;
  static constexpr std::size_t kCrowded = 256;

  BufferPool small_;
  BufferPool medium_;
  BufferPool large_;
};

}  // namespace roceway::endpoint
