#include "device/engine/udp/loans.h"

#include <sys/mman.h>

#include "base/bytes.h"
#include "base/os/pages.h"
#include "device/engine/udp/socket.h"

namespace roceway::engine {
namespace {

constexpr std::size_t kSlotSize = std::size_t{64} << 10;
static_assert(kSlotSize >= Socket::kMaxSendSize);
// The mapping has small pages, a huge page, and room to align them.
constexpr std::size_t kMapped = 3 * kHugePage;
// The kernel finds and counts one huge page faster than many small pages, which adds a sixth to the
// bandwidth. But it must first clear all of the huge page, and that pays only after so many
// batches.
constexpr unsigned kLoansOfSmallPages = 256;
// The page faults of a slot cost as much as some dozens of its loans save.
constexpr std::size_t kSlotsOfSmallPages = 4;

}  // namespace

SlotPool::~SlotPool() {
  if (memory_ != nullptr && memory_ != MAP_FAILED) munmap(memory_, kMapped);
}

void SlotPool::renew() noexcept {
  const std::size_t size = memory_ == nullptr ? kSlotsOfSmallPages * kSlotSize : kHugePage;
  if (memory_ == nullptr) {
    memory_ = mmap(nullptr, kMapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory_ == MAP_FAILED) return;
    first_ = static_cast<std::byte*>(memory_) + (-address_of(memory_) & (kHugePage - 1));
    madvise(first_, kHugePage, MADV_NOHUGEPAGE);
    until_renewal_ = kLoansOfSmallPages;
  } else if (memory_ != MAP_FAILED) {
    first_ += kHugePage;
    madvise(first_, kHugePage, MADV_HUGEPAGE);
    free_.clear();
  } else {
    return;
  }
  for (std::size_t end = size; end != 0; end -= kSlotSize) give_back(first_ + end - kSlotSize);
}

void SlotPool::write_off(std::byte* slot) noexcept {
  // A slot whose pages cannot be replaced, as under mlockall(), is not used again.
  if (madvise(slot, kSlotSize, MADV_DONTNEED) == 0) give_back(slot);
}

}  // namespace roceway::engine
