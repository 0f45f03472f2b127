// Memory that is registered with all devices, and the key that a peer is given for it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/containers/pool.h"
#include "device/engine/key_table.h"
#include "endpoint/device_index.h"
#include "fabric/host.h"

namespace roceway::endpoint {

// A packed key has an entry for each device, so that an operation can move to another device.
using PackedKey = std::array<Rkey, kMaxDevices>;

struct Registration {
  std::array<device::Region, kMaxDevices> regions{};
  std::uint8_t device_mask = 0;  // A bit for each device that has a region.
  bool is_dma_buf = false;       // A dma-buf has no region for the engine, whose keys are never 0.

  [[nodiscard]] PackedKey pack() const noexcept {
    PackedKey key{};
    for (std::size_t index = 0; index < kMaxDevices; ++index) key[index] = regions[index].rkey;
    return key;
  }
};

// Several transports may share one Memory.
class Memory {
 public:
  static constexpr unsigned kAllDevices = (1U << kMaxDevices) - 1;

  explicit Memory(fabric::Host& host) : keys_{host.random()}, nics_{host.nics()}, domains_{&keys_} {
    for (const fabric::OpenNic& nic : nics_) {
      if (nic.pins_freely) freely_pinned_ |= 1U << domains_.size();
      domains_.push_back(&nic.domain());
    }
  }

  // Whether a NIC among `device_mask` would pin the memory, and may pin more memory than it needs.
  [[nodiscard]] bool is_pinned_freely(unsigned device_mask) const noexcept {
    return (device_mask & freely_pinned_) != 0;
  }

  // `device_mask` has a bit for each device that is to know the memory. Returns null if one of
  // those devices refuses.
  [[nodiscard]] Registration* add(MutableBytes memory, device::Access access,
                                  unsigned device_mask = kAllDevices) {
    return fill(*registrations_.make(), device_mask, [&](std::size_t index) {
      return domains_[index]->register_memory(memory, access);
    });
  }
  // Registers a dma-buf with all NICs, past their caches.
  [[nodiscard]] Registration* add(const DmaBuf& exported, MutableBytes memory,
                                  device::Access access) {
    Registration& registration = *registrations_.make();
    registration.is_dma_buf = true;
    return fill(registration, kAllDevices & ~(1U << kEngineIndex), [&](std::size_t index) {
      return nic_of(index).register_dma_buf(exported, memory, access);
    });
  }
  void remove(Registration& registration) noexcept {
    for (std::size_t index = 0; index < domains_.size(); ++index) {
      if ((registration.device_mask >> index & 1) == 0) continue;
      device::Domain& domain = registration.is_dma_buf ? nic_of(index) : *domains_[index];
      domain.deregister(registration.regions[index]);
    }
    registrations_.destroy(&registration);
  }
  [[nodiscard]] engine::KeyTable& engine_keys() noexcept { return keys_; }

 private:
  [[nodiscard]] device::Nic& nic_of(std::size_t index) const noexcept {
    return *nics_[index - 1].nic;
  }

  template <typename RegisterWith>
  Registration* fill(Registration& registration, unsigned device_mask, RegisterWith register_with) {
    for (std::size_t index = 0; index < domains_.size(); ++index) {
      if ((device_mask >> index & 1) == 0) continue;
      const std::optional<device::Region> region = register_with(index);
      if (!region) {
        remove(registration);
        return nullptr;
      }
      registration.regions[index] = *region;
      registration.device_mask |= 1U << index;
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
