// The engine's protection domain.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/random.h"
#include "device/memory/memory.h"

namespace roceway::engine {

// Nothing is pinned, so a key must stop working the moment that its region is deregistered: a late
// or repeated request would otherwise touch memory that has another use by then. Every key is 32
// bits drawn afresh, so it tells nothing of another key, and its low bits are its place in the
// table.
class KeyTable final : public device::Domain {
 public:
  explicit KeyTable(Random& random) : random_{random}, slots_(kFewestSlots) {}

  [[nodiscard]] std::optional<device::Region> register_memory(
      MutableBytes memory, device::Access access) noexcept override;
  void deregister(const device::Region& region) noexcept override;

  // The memory at `address`, or null unless `key` allows `access` to all `length` bytes of it.
  [[nodiscard]] std::byte* find(Rkey key, std::uint64_t address, std::uint64_t length,
                                device::Access access) const noexcept {
    const auto number = static_cast<std::uint32_t>(key);
    const Slot& slot = slots_[number & mask_];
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
  static constexpr std::size_t kFewestSlots = 64;
  static constexpr std::size_t kMostKeys = std::size_t{1} << 20;

  struct Slot {
    MutableBytes memory;  // Empty while the slot is free.
    std::uint32_t key = 0;
    device::Access access = device::Access::kNone;
  };

  void grow();

  Random& random_;
  std::vector<Slot> slots_;  // At most half are in use, so that a free slot is soon drawn.
  std::size_t mask_ = kFewestSlots - 1;
  std::size_t in_use_ = 0;
};

}  // namespace roceway::engine
