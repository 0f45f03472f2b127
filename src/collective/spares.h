// Requests that wait for their next use, and keep their memory for it within a budget.
#pragma once

#include <cstddef>

#include "base/containers/list.h"

namespace roceway::collective {

struct Spare : Link<Spare> {
  std::size_t kept = 0;  // Its footprint, while it is a spare.
};

// T is a Spare with footprint() and shrink(). The one that was used last is used next, and the one
// that has lain longest is the first to lose its memory.
template <typename T>
class Spares {
 public:
  // Fresh memory costs a page fault for each page.
  static constexpr std::size_t kMostKept = std::size_t{32} << 20;
  static constexpr std::size_t kMostSpares = 1024;

  // Null if there is none.
  [[nodiscard]] T* take() noexcept { return remove(warm_.empty() ? cold_.back() : warm_.back()); }

  void give(T& spare) noexcept {
    spare.kept = spare.footprint();
    if (spare.kept > kMostKept) shrink(spare);
    kept_ += spare.kept;
    ++count_;
    warm_.push_back(spare);
    while (kept_ > kMostKept) {
      T& oldest = *warm_.front();
      kept_ -= oldest.kept;
      shrink(oldest);
      cold_.push_back(oldest);
    }
  }

  // Deletes the oldest.
  void trim(std::size_t most = kMostSpares) noexcept {
    while (count_ > most) delete remove(cold_.empty() ? warm_.front() : cold_.front());
  }

 private:
  static void shrink(T& spare) noexcept {
    spare.shrink();
    spare.kept = 0;
  }
  T* remove(T* spare) noexcept {
    if (spare == nullptr) return nullptr;
    List<T, Spare>::remove(*spare);
    kept_ -= spare->kept;
    --count_;
    return spare;
  }

  // Both have the oldest first.
  List<T, Spare> warm_;
  List<T, Spare> cold_;
  std::size_t kept_ = 0;
  std::size_t count_ = 0;
};

}  // namespace roceway::collective
