// A queue of bytes in blocks from a pool, so that an empty queue takes no memory.
#pragma once

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/containers/pool.h"
#include "base/containers/ring.h"

namespace roceway::protocol::rma {

class ByteQueue {
 public:
  static constexpr std::size_t kBlockSize = 4096;
  using Block = std::array<std::byte, kBlockSize>;
  using Blocks = Pool<Block, 16>;

  explicit ByteQueue(Blocks& pool) noexcept : pool_{pool} {}

  [[nodiscard]] std::size_t size() const noexcept { return end_ - start_; }

  void push(Bytes in) {
    while (!in.empty()) {
      const std::size_t offset = end_ % kBlockSize;
      if (offset == 0) blocks_.push_back(pool_.make());
      const std::size_t count = std::min(in.size(), kBlockSize - offset);
      copy_bytes(blocks_.back()->data() + offset, in.first(count));
      in = in.subspan(count);
      end_ += count;
    }
  }

  // Fills `out`. The queue must have that many bytes.
  void pop(MutableBytes out) noexcept {
    while (!out.empty()) {
      const std::size_t offset = start_ % kBlockSize;
      const std::size_t count = std::min(out.size(), kBlockSize - offset);
      copy_bytes(out.data(), {blocks_.front()->data() + offset, count});
      out = out.subspan(count);
      start_ += count;
      if (start_ == end_) start_ = end_ = 0;
      if (start_ % kBlockSize == 0) {
        pool_.destroy(blocks_.front());
        blocks_.pop_front();
      }
    }
  }

 private:
  Blocks& pool_;
  Ring<Block*> blocks_;
  // Both offsets count from when the queue was last empty.
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

}  // namespace roceway::protocol::rma
