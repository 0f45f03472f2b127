// The host's memory for a copy of a whole buffer that is on a GPU.
#pragma once

#include <memory>

#include "base/bytes.h"

namespace roceway::gpu {

// Fresh memory costs a page fault for each page, so the last few buffers that were freed are used
// again. Any thread may make and free a buffer.
class HostBuffer {
 public:
  HostBuffer() = default;
  // Throws Error.
  explicit HostBuffer(std::size_t size);
  HostBuffer(HostBuffer&&) noexcept = default;
  HostBuffer& operator=(HostBuffer&& other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~HostBuffer();

  [[nodiscard]] std::byte* data() const noexcept { return block_.memory.get(); }

  struct Block {
    std::unique_ptr<std::byte[]> memory;
    std::size_t size = 0;
  };

 private:
  Block block_;
};

}  // namespace roceway::gpu
