#include "gpu/host_buffer.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <new>
#include <string>

#include "base/error.h"

namespace roceway::gpu {
namespace {

// The allocator keeps smaller blocks itself.
constexpr std::size_t kSmallestCached = std::size_t{128} << 10;
constexpr std::size_t kLargestCached = std::size_t{128} << 20;

struct BlockCache {
  std::mutex mutex;
  std::array<HostBuffer::Block, 4> blocks;  // The block freed last comes first.
};

// The cache is never destroyed, as the keeper may outlive static objects.
union ImmortalCache {
  constexpr ImmortalCache() noexcept : cache{} {}
  ~ImmortalCache() {}
  BlockCache cache;
};
constinit ImmortalCache immortal;

}  // namespace

HostBuffer::HostBuffer(std::size_t size) {
  if (size >= kSmallestCached) {
    BlockCache& cache = immortal.cache;
    const std::lock_guard hold{cache.mutex};
    auto* const fit = std::ranges::find_if(cache.blocks, [size](const Block& one) {
      return one.size >= size && one.size / 2 <= size;
    });
    if (fit != cache.blocks.end()) {
      std::swap(block_, *fit);
      std::rotate(fit, fit + 1, cache.blocks.end());
      return;
    }
  }
  block_ = {std::unique_ptr<std::byte[]>{new (std::nothrow) std::byte[size]}, size};
  if (!block_.memory) {
    throw Error{"the host has no memory for a copy of " + std::to_string(size) +
                " bytes of a GPU's buffer; make the call on smaller parts"};
  }
}

HostBuffer::~HostBuffer() {
  if (!block_.memory || block_.size < kSmallestCached || block_.size > kLargestCached) return;
  BlockCache& cache = immortal.cache;
  const std::lock_guard hold{cache.mutex};
  for (Block& block : cache.blocks) std::swap(block, block_);
}

}  // namespace roceway::gpu
