// Objects of one type, handed out and taken back without the allocator.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <utility>
#include <vector>

namespace roceway {

// The pool grows by slabs to the most that was in use at once. Objects never move. Objects still in
// use when the pool dies are not destroyed.
template <typename T, std::size_t SlabSize = 64>
class Pool {
 public:
  template <typename... Arguments>
  [[nodiscard]] T* make(Arguments&&... arguments) {
    if (free_ == nullptr) [[unlikely]] {
      grow();
    }
    Slot* const slot = std::exchange(free_, free_->next);
    if constexpr (sizeof...(Arguments) == 0) {
      return new (slot) T;  // Without braces, so that a buffer in T is not zeroed.
    } else {
      return new (slot) T{std::forward<Arguments>(arguments)...};
    }
  }
  void destroy(T* object) noexcept {
    object->~T();
    free_ = new (object) Slot{free_};
  }
  [[nodiscard]] std::size_t footprint() const noexcept { return slabs_.size() * sizeof(Slab); }

 private:
  union Slot {
    Slot* next;
    alignas(T) std::array<std::byte, sizeof(T)> object;
  };
  using Slab = std::array<Slot, SlabSize>;

  [[gnu::cold, gnu::noinline]] void grow() {
    for (Slot& slot : *slabs_.emplace_back(std::make_unique_for_overwrite<Slab>())) {
      slot.next = std::exchange(free_, &slot);
    }
  }

  std::vector<std::unique_ptr<Slab>> slabs_;
  Slot* free_ = nullptr;
};

// Numbers for objects that a peer must name: unlike a pointer, a number can be checked.
template <typename T>
class Handles {
 public:
  [[nodiscard]] std::uint32_t add(T& object) {
    if (free_.empty()) {
      objects_.push_back(&object);
      return static_cast<std::uint32_t>(objects_.size() - 1);
    }
    const std::uint32_t handle = free_.back();
    free_.pop_back();
    objects_[handle] = &object;
    return handle;
  }
  [[nodiscard]] T* find(std::uint32_t handle) const noexcept {
    return handle < objects_.size() ? objects_[handle] : nullptr;
  }
  // Visits each object, until `visit` returns false.
  template <typename Visit>
  void visit_while(Visit visit) const {
    if (free_.size() == objects_.size()) return;
    for (const T* const object : objects_) {
      if (object != nullptr && !visit(*object)) return;
    }
  }
  void replace(std::uint32_t handle, T& object) noexcept { objects_[handle] = &object; }
  void remove(std::uint32_t handle) {
    objects_[handle] = nullptr;
    free_.push_back(handle);
  }

 private:
  std::vector<T*> objects_;
  std::vector<std::uint32_t> free_;
};

}  // namespace roceway
