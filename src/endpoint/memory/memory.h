// Memory that is registered for all rails, and the key that a peer is given for it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/containers/pool.h"
#include "device/engine/key_table.h"
#include "fabric/host.h"

namespace roceway::endpoint {

inline constexpr std::size_t kMaxRails = 1 + fabric::kMostNics;
// The engine serves all of its interfaces with one key, which comes first. The NICs follow.
inline constexpr std::size_t kEngineRail = 0;

// An entry for each rail, so that an operation can move to another one.
using PackedKey = std::array<Rkey, kMaxRails>;

struct Registration {
  std::array<device::Region, kMaxRails> regions{};
  std::uint8_t rails = 0;   // A bit for each rail that has a region.
  bool is_dma_buf = false;  // A dma-buf has no region for the engine, whose keys are never 0.

  [[nodiscard]] PackedKey pack() const noexcept {
    PackedKey key{};
    for (std::size_t rail = 0; rail < kMaxRails; ++rail) key[rail] = regions[rail].rkey;
    return key;
  }
};

// Several transports may share one Memory.
class Memory {
 public:
  static constexpr unsigned kAllRails = (1U << kMaxRails) - 1;

  explicit Memory(fabric::Host& host) : keys_{host.random()}, nics_{host.nics()}, domains_{&keys_} {
    for (const fabric::OpenNic& nic : nics_) {
      if (nic.pins_freely) freely_pinned_ |= 1U << domains_.size();
      domains_.push_back(&nic.domain());
    }
  }

  // Whether a NIC among `rails` would pin the memory, and may have more than it needs.
  [[nodiscard]] bool is_pinned_freely(unsigned rails) const noexcept {
    return (rails & freely_pinned_) != 0;
  }

  // `rails` has a bit for each rail that is to know the memory. Returns null if one of them
  // refuses.
  [[nodiscard]] Registration* add(MutableBytes memory, device::Access access,
                                  unsigned rails = kAllRails) {
    return fill(*registrations_.make(), rails,
                [&](std::size_t rail) { return domains_[rail]->register_memory(memory, access); });
  }
  // Registers a dma-buf with all NICs, past their caches.
  [[nodiscard]] Registration* add(const DmaBuf& exported, MutableBytes memory,
                                  device::Access access) {
    Registration& registration = *registrations_.make();
    registration.is_dma_buf = true;
    return fill(registration, kAllRails & ~(1U << kEngineRail), [&](std::size_t rail) {
      return nic_of(rail).register_dma_buf(exported, memory, access);
    });
  }
  void remove(Registration& registration) noexcept {
    for (std::size_t rail = 0; rail < domains_.size(); ++rail) {
      if ((registration.rails >> rail & 1) == 0) continue;
      device::Domain& domain = registration.is_dma_buf ? nic_of(rail) : *domains_[rail];
      domain.deregister(registration.regions[rail]);
    }
    registrations_.destroy(&registration);
  }
  [[nodiscard]] engine::KeyTable& engine_keys() noexcept { return keys_; }

 private:
  [[nodiscard]] device::Nic& nic_of(std::size_t rail) const noexcept {
    return *nics_[rail - 1].nic;
  }

  template <typename RegisterWith>
  Registration* fill(Registration& registration, unsigned rails, RegisterWith register_with) {
    for (std::size_t rail = 0; rail < domains_.size(); ++rail) {
      if ((rails >> rail & 1) == 0) continue;
      const std::optional<device::Region> region = register_with(rail);
      if (!region) {
        remove(registration);
        return nullptr;
      }
      registration.regions[rail] = *region;
      registration.rails |= 1U << rail;
    }
    return &registration;
  }

  engine::KeyTable keys_;
  std::span<const fabric::OpenNic> nics_;
  std::vector<device::Domain*> domains_;
  unsigned freely_pinned_ = 0;
  Pool<Registration> registrations_;
};

}  // namespace roceway::endpoint
