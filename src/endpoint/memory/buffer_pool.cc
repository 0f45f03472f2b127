#include "endpoint/memory/buffer_pool.h"

#include <algorithm>

namespace roceway::endpoint {

BufferPool::~BufferPool() {
  for (const Slab& slab : slabs_) memory_.remove(*slab.registration);
}

bool BufferPool::grow() noexcept {
  if (std::exchange(stuck_, true)) return false;
  constexpr std::size_t kSlabSize = std::size_t{256} << 10;
  // Most pools never outgrow their first slab.
  const bool huge = !slabs_.empty() && memory_.is_pinned_freely(device_mask_);
  const std::size_t count = std::max<std::size_t>(8, (huge ? kHugePage : kSlabSize) / buffer_size_);
  Slab slab;
  slab.storage = huge ? allocate_huge_page() : allocate_pages(count * buffer_size_);
  if (!slab.storage) return false;
  const MutableBytes whole{slab.storage.get(), count * buffer_size_};
  slab.registration = memory_.add(whole, device::Access::kLocalWrite, device_mask_);
  if (slab.registration == nullptr) return false;

  for (std::size_t i = 0; i < count; ++i) {
    slab.buffers.push_back(
        {whole.subspan(i * buffer_size_, buffer_size_), slab.registration, this});
  }
  count_ += count;
  stuck_ = false;
  free_.reserve(count_);
  for (Buffer& buffer : slabs_.emplace_back(std::move(slab)).buffers) free_.push_back(&buffer);
  return true;
}

}  // namespace roceway::endpoint
