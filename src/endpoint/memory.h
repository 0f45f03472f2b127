// Memory that is registered for all rails, and the key that a peer is given for it.
#pragma once

#include <array>
#include <cstdint>

#include "base/pool.h"
#include "device/engine/key_table.h"

namespace roceway::endpoint {

inline constexpr std::size_t kMaxRails = 4;
// The engine serves all of its interfaces with one key, which comes first.
inline constexpr std::size_t kEngineRail = 0;

// An entry for each rail, so that an operation can move to another one.
using PackedKey = std::array<Rkey, kMaxRails>;

struct Registration {
  std::array<device::Region, kMaxRails> regions{};

  [[nodiscard]] PackedKey pack() const noexcept {
    PackedKey key{};
    for (std::size_t rail = 0; rail < kMaxRails; ++rail) key[rail] = regions[rail].rkey;
    return key;
  }
};

// Several transports may share it.
class Memory {
 public:
  explicit Memory(Random& random) noexcept : keys_{random} {}

  // Returns null if no more can be registered.
  [[nodiscard]] Registration* add(MutableBytes memory, device::Access access) {
    const auto region = keys_.register_memory(memory, access);
    if (!region) return nullptr;
    Registration* const registration = registrations_.make();
    registration->regions[kEngineRail] = *region;
    return registration;
  }
  void remove(Registration& registration) noexcept {
    keys_.deregister(registration.regions[kEngineRail]);
    registrations_.destroy(&registration);
  }
  [[nodiscard]] engine::KeyTable& engine_keys() noexcept { return keys_; }

 private:
  engine::KeyTable keys_;
  Pool<Registration> registrations_;
};

}  // namespace roceway::endpoint
