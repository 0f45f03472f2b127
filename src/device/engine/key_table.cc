#include "device/engine/key_table.h"

namespace roceway::engine {

std::optional<device::Region> KeyTable::register_memory(MutableBytes memory,
                                                        device::Access access) noexcept {
  if (memory.empty() || in_use_ == kMostKeys) return std::nullopt;
  if (2 * ++in_use_ > slots_.size()) grow();
  for (;;) {
    const auto key = static_cast<std::uint32_t>(random_.next());
    Slot& slot = slots_[key & mask_];
    if (!slot.memory.empty() || key == 0 || key == slot.key) continue;
    slot = {memory, key, access};
    return device::Region{.lkey = device::Lkey{key}, .rkey = Rkey{key}};
  }
}

void KeyTable::deregister(const device::Region& region) noexcept {
  slots_[static_cast<std::uint32_t>(region.rkey) & mask_].memory = {};
  --in_use_;
}

// Keys that differ in their low bits also differ under a wider mask, so no two collide here.
void KeyTable::grow() {
  std::vector<Slot> larger(2 * slots_.size());
  mask_ = larger.size() - 1;
  for (const Slot& slot : slots_) {
    if (!slot.memory.empty()) larger[slot.key & mask_] = slot;
  }
  slots_ = std::move(larger);
}

}  // namespace roceway::engine
