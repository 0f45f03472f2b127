#include "device/engine/key_table.h"

namespace roceway::engine {

std::optional<device::Region> KeyTable::register_memory(MutableBytes memory,
                                                        device::Access access) noexcept {
  if (memory.empty()) return std::nullopt;
  std::uint32_t index = 0;
  if (free_.size() < kRestingSlots && slots_.size() <= kIndexMask) {
    index = static_cast<std::uint32_t>(slots_.size());
    const std::uint64_t bits = random_.next();
    slots_.push_back({.memory = {},
                      .key = (static_cast<std::uint32_t>(bits) & ~kIndexMask) | index,
                      .step = (static_cast<std::uint32_t>(bits >> 32) | 1) * (kIndexMask + 1)});
  } else if (!free_.empty()) {
    index = free_.front();
    free_.pop_front();
  } else {
    return std::nullopt;
  }
  Slot& slot = slots_[index];
  slot.key += slot.step;
  slot.memory = memory;
  slot.access = access;
  return device::Region{.lkey = device::Lkey{slot.key}, .rkey = Rkey{slot.key}};
}

void KeyTable::deregister(const device::Region& region) noexcept {
  const std::uint32_t index = static_cast<std::uint32_t>(region.rkey) & kIndexMask;
  slots_[index].memory = {};
  free_.push_back(index);
}

}  // namespace roceway::engine
