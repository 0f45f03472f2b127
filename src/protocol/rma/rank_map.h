// Objects for some of a window's ranks, in memory that grows with those and not with all.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace roceway::protocol::rma {

// Every access looks its target up, so this is an open table with no division. `T` has a `rank`.
// The objects never move, and none is removed.
template <typename T>
class RankMap {
 public:
  [[nodiscard]] T* find(int rank) const noexcept { return slots_[place_of(rank)].get(); }
  // The map must have no object of that rank yet.
  T& add(std::unique_ptr<T> object) {
    if (2 * ++count_ > slots_.size()) grow();
    const std::size_t place = place_of(object->rank);
    return *(slots_[place] = std::move(object));
  }
  [[nodiscard]] std::vector<T*> all() const {
    std::vector<T*> objects;
    for (const auto& slot : slots_) {
      if (slot) objects.push_back(slot.get());
    }
    return objects;
  }

 private:
  // Fibonacci hashing, since a rank's partners are often a power of two apart.
  [[nodiscard]] std::size_t place_of(int rank) const noexcept {
    std::size_t place = static_cast<std::uint32_t>(rank) * 0x9e37'79b9U >> shift_;
    while (slots_[place] && slots_[place]->rank != rank) place = (place + 1) & (~0U >> shift_);
    return place;
  }
  void grow() {
    auto old = std::exchange(slots_, std::vector<std::unique_ptr<T>>(2 * slots_.size()));
    --shift_;
    for (auto& object : old) {
      if (!object) continue;
      const std::size_t place = place_of(object->rank);
      slots_[place] = std::move(object);
    }
  }

  unsigned shift_ = 30;
  std::vector<std::unique_ptr<T>> slots_ = std::vector<std::unique_ptr<T>>(1U << (32 - shift_));
  std::size_t count_ = 0;
};

}  // namespace roceway::protocol::rma
