// The engine's protection domain.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/random.h"
#include "base/ring.h"
#include "device/memory.h"

namespace roceway::engine {

// Nothing is pinned, so a key must stop working the moment that its region is deregistered: a late
// or repeated request would otherwise touch memory that has another use by then. A key is a slot's
// index and the slot's generation, and a freed slot rests as long as possible before it is reused.
class KeyTable final : public device::Domain {
 public:
  explicit KeyTable(Random& random) noexcept : random_{random} {}

  [[nodiscard]] std::optional<device::Region> register_memory(
      MutableBytes memory, device::Access access) noexcept override;
  void deregister(const device::Region& region) noexcept override;

  // The memory at `address`, or null unless `key` allows `access` to all `length` bytes of it.
  [[nodiscard]] std::byte* find(Rkey key, std::uint64_t address, std::uint64_t length,
                                device::Access access) const noexcept {
    const auto number = static_cast<std::uint32_t>(key);
    if ((number & kIndexMask) >= slots_.size()) return nullptr;
    const Slot& slot = slots_[number & kIndexMask];
    const std::uint64_t offset = address - address_of(slot.memory.data());
    const bool inside = offset <= slot.memory.size() && length <= slot.memory.size() - offset;
    const bool valid = slot.key == number && !slot.memory.empty() && allows(slot.access, access);
    return valid && inside ? slot.memory.data() + offset : nullptr;
  }
  // An empty buffer needs no key.
  [[nodiscard]] bool covers(device::Lkey key, Bytes buffer, device::Access access) const noexcept {
    return buffer.empty() || find(Rkey{static_cast<std::uint32_t>(key)}, address_of(buffer.data()),
                                  buffer.size(), access) != nullptr;
  }

 private:
  static constexpr std::uint32_t kIndexMask = 0xffff;
  static constexpr std::size_t kRestingSlots = 1024;

  struct Slot {
    MutableBytes memory;  // Empty while the slot is free.
    std::uint32_t key = 0;
    std::uint32_t step = 0;  // An odd number of generations, so all 2^16 pass before one returns.
    device::Access access = device::Access::kNone;
  };

  Random& random_;
  std::vector<Slot> slots_;
  Ring<std::uint32_t> free_;
};

}  // namespace roceway::engine
