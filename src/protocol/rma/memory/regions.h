// Ranges of one rank's memory that do not overlap, and whether they contain an access.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "protocol/request.h"
#include "protocol/rma/memory/layout.h"

namespace roceway::protocol::rma {

// Memory of a window, as other ranks know it.
struct Region {
  RemoteBuffer start{};
  std::uint64_t size = 0;
  std::uint64_t has_key = 0;  // Without a key, only messages reach the region.

  [[nodiscard]] std::uint64_t end() const noexcept { return start.address + size; }
  [[nodiscard]] bool contains(Bounds bounds) const noexcept {
    return start.address <= bounds.low && bounds.high <= end();
  }
};

// `T` is a Region or derives from it. No region is empty.
template <typename T>
class Regions {
 public:
  [[nodiscard]] bool overlaps(std::uint64_t address, std::uint64_t size) const noexcept {
    const auto next = by_end_.upper_bound(address);
    return next != by_end_.end() && next->second.start.address < address + size;
  }
  T& add(T region) {
    return by_end_.insert_or_assign(region.end(), std::move(region)).first->second;
  }
  void remove(const Region& region) noexcept { by_end_.erase(region.end()); }
  template <typename Visit>
  void for_each(Visit visit) {
    for (auto& [end, region] : by_end_) visit(region);
  }

  [[nodiscard]] T* find(std::uint64_t address) noexcept {
    const auto next = by_end_.upper_bound(address);
    return next != by_end_.end() && next->second.start.address <= address ? &next->second : nullptr;
  }
  // The region that contains all of `bounds`, or null.
  [[nodiscard]] T* find_containing(Bounds bounds) noexcept {
    T* const region = find(static_cast<std::uint64_t>(bounds.low));
    return region != nullptr && region->contains(bounds) ? region : nullptr;
  }
  // Whether every byte of `run` is in some region. For an address that is in none, `learn` may add
  // one; it returns whether it has.
  template <typename Learn>
  [[nodiscard]] bool cover(const Run& run, Learn learn) {
    if (find_containing(run.bounds()) != nullptr) return true;
    for (std::uint64_t i = 0; i < run.count; ++i) {
      const Wide end = Wide{run.block(i)} + run.length;
      for (std::uint64_t next = run.block(i); next < end;) {
        const T* region = find(next);
        if (region == nullptr && learn(next)) region = find(next);
        if (region == nullptr) return false;
        next = region->end();
      }
    }
    return true;
  }

 private:
  std::map<std::uint64_t, T> by_end_;
};

}  // namespace roceway::protocol::rma
