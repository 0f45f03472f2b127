// Bytes that are kept for a while, in blocks of one size. With several sizes, memory that was freed
// in one could not serve another, and a limit on what is kept would not limit the memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "base/bytes.h"
#include "base/containers/pool.h"

namespace roceway::protocol {

struct Block {
  Block* next;
  std::array<std::byte, 504> data;
};
using BlockPool = Pool<Block, 256>;

// A chain is plain data, so that it can lie in a union. Its owner must read or clear it to the end.
struct Chain {
  Block* first;
  std::size_t start;  // The offset of the unread bytes in the first block.
  std::size_t size;   // The number of unread bytes.

  // The memory that `size` bytes take.
  static constexpr std::size_t footprint(std::size_t size) noexcept {
    return (size + sizeof Block::data - 1) / sizeof Block::data * sizeof(Block);
  }

  // Makes room for `size` bytes, which a Filler then brings.
  [[nodiscard]] static Chain reserve(BlockPool& pool, std::size_t size) {
    Chain chain{nullptr, 0, size};
    for (std::size_t room = 0; room < size; room += sizeof Block::data) {
      Block* const block = pool.make();
      block->next = std::exchange(chain.first, block);
    }
    return chain;
  }
  struct Filler {
    Block* block = nullptr;
    std::size_t filled = 0;

    void add(Bytes bytes) noexcept {
      while (!bytes.empty()) {
        if (filled == sizeof Block::data) *this = {block->next};
        const std::size_t count = std::min(bytes.size(), sizeof Block::data - filled);
        copy_bytes(&block->data[filled], bytes.first(count));
        filled += count;
        bytes = bytes.subspan(count);
      }
    }
  };
  [[nodiscard]] static Chain store(BlockPool& pool, Bytes bytes) {
    const Chain chain = reserve(pool, bytes.size());
    Filler{chain.first}.add(bytes);
    return chain;
  }

  // Hands the next `count` bytes to `take`, piece by piece, and frees the blocks that are done
  // with.
  template <typename Take>
  void read(BlockPool& pool, std::size_t count, Take take) noexcept {
    while (count != 0) {
      const std::size_t piece = std::min(count, sizeof Block::data - start);
      take(Bytes{first->data}.subspan(start, piece));
      count -= piece;
      size -= piece;
      start += piece;
      if (start == sizeof Block::data || size == 0) {
        pool.destroy(std::exchange(first, first->next));
        start = 0;
      }
    }
  }

  void clear(BlockPool& pool) noexcept {
    read(pool, size, [](Bytes /*piece*/) {});
  }
};

}  // namespace roceway::protocol
