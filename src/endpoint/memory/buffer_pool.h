// Registered buffers of one size.
#pragma once

#include <vector>

#include "base/os/pages.h"
#include "endpoint/memory/memory.h"

namespace roceway::endpoint {

class BufferPool;

struct Buffer {
  MutableBytes memory;
  const Registration* registration = nullptr;
  BufferPool* pool = nullptr;
  // A send log chains its buffers by `next`, and has filled `used` bytes of each.
  Buffer* next = nullptr;
  std::uint32_t used = 0;

  [[nodiscard]] device::ReceiveRequest as_receive(std::size_t device_index) noexcept {
    return {this, memory, registration->regions[device_index].lkey};
  }
};

class BufferPool {
 public:
  BufferPool(Memory& memory, std::size_t buffer_size,
             unsigned device_mask = Memory::kAllDevices) noexcept
      : memory_{memory}, buffer_size_{buffer_size}, device_mask_{device_mask} {}
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  [[nodiscard]] std::size_t buffer_size() const noexcept { return buffer_size_; }
  [[nodiscard]] std::size_t in_use() const noexcept { return count_ - free_.size(); }

  // Whether take() is known to fail.
  [[nodiscard]] bool exhausted() const noexcept { return stuck_ && free_.empty(); }

  // Lets the pool try to grow again, as memory may have been freed since it last failed to.
  void try_again() noexcept { stuck_ = false; }

  // Grows by a slab when it must. Returns null if the slab cannot be had or registered.
  [[nodiscard]] Buffer* take() noexcept {
    if (free_.empty() && !grow()) [[unlikely]] {
      return nullptr;
    }
    Buffer* const buffer = free_.back();
    free_.pop_back();
    return buffer;
  }
  static void give_back(Buffer& buffer) noexcept { buffer.pool->free_.push_back(&buffer); }

 private:
  struct Slab {
    Pages storage;
    Registration* registration = nullptr;
    std::vector<Buffer> buffers;
  };

  [[gnu::cold]] bool grow() noexcept;

  Memory& memory_;
  std::size_t buffer_size_;
  unsigned device_mask_;
  std::size_t count_ = 0;
  // The pool once could not grow, and a NIC takes too long to refuse for every take() to try again.
  bool stuck_ = false;
  std::vector<Slab> slabs_;
  std::vector<Buffer*> free_;
};

}  // namespace roceway::endpoint
