// The address handles of a UD queue pair: one for each route, for as long as the NIC has room.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "base/containers/list.h"
#include "base/containers/ring.h"
#include "base/time.h"
#include "device/verbs/nic.h"

namespace roceway::verbs {

class AddressHandles {
 public:
  explicit AddressHandles(Nic& nic) noexcept : nic_{nic} {}

  // The handle serves the requests that are posted before the next call. The NIC has the requests
  // with the numbers from `oldest` up to `next`, and their handles must stay. Returns null if no
  // handle can be made.
  [[nodiscard]] ibv_ah* find(const device::DatagramTarget& target, std::uint64_t oldest,
                             std::uint64_t next) noexcept;

 private:
  using Key = std::array<std::byte, 34>;
  struct Route : Link<Route> {
    AddressHandle handle;
    std::uint64_t needed_until = 0;  // No request from this number on uses the handle.
    Instant next_try{};              // After a failure, no handle is made before this.
  };

  [[gnu::cold]] void make(Route& route, const device::DatagramTarget& target,
                          std::uint64_t oldest) noexcept;
  // Sets errno if it gives no handle.
  [[nodiscard]] AddressHandle create(ibv_ah_attr& address) noexcept;
  // Destroys up to half of the handles, the longest unused first. Returns whether it has destroyed
  // any.
  [[nodiscard]] bool make_room(std::uint64_t oldest) noexcept;

  Nic& nic_;
  std::map<Key, Route> routes_;
  List<Route> by_use_;  // The routes that have a handle, the latest used last.
  std::uint32_t count_ = 0;
  // Replaced handles, each with its `needed_until`.
  Ring<std::pair<AddressHandle, std::uint64_t>> outdated_;
};

}  // namespace roceway::verbs
