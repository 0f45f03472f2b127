// Requests that wait for their next use, and keep their memory for it within a budget.
#pragma once

#include <cassert>
#include <cstddef>

#include "base/containers/list.h"

namespace roceway::collective {

struct FreeListEntry : Link<FreeListEntry> {
  std::size_t kept = 0;  // Its footprint, while it is a entry.
};

// T is a FreeListEntry with footprint() and shrink(). The one that was used last is used next, and
// the one that has lain longest is the first to lose its memory.
template <typename T>
class FreeList {
 public:
  // Fresh memory costs a page fault for each page.
  static constexpr std::size_t kMostKept = std::size_t{32} << 20;
  static constexpr std::size_t kMostEntries = 1024;

  // Null if there is none.
  [[nodiscard]] T* take() noexcept { return remove(warm_.empty() ? cold_.back() : warm_.back()); }

  void give(T& entry) noexcept {
    entry.kept = entry.footprint();
    if (entry.kept > kMostKept) shrink(entry);
    kept_ += entry.kept;
    ++count_;
    warm_.push_back(entry);
    while (kept_ > kMostKept) {
      T& oldest = *warm_.front();
      kept_ -= oldest.kept;
      shrink(oldest);
      cold_.push_back(oldest);
    }
  }

  // Deletes the oldest.
  void trim(std::size_t most = kMostEntries) noexcept {
    while (count_ > most) delete remove(cold_.empty() ? warm_.front() : cold_.front());
  }

 private:
  static void shrink(T& entry) noexcept {
    entry.shrink();
    entry.kept = 0;
  }
  T* remove(T* entry) noexcept {
    if (entry == nullptr) return nullptr;
    List<T, FreeListEntry>::remove(*entry);
    assert(count_ != 0 && kept_ >= entry->kept);
    kept_ -= entry->kept;
    --count_;
    return entry;
  }

  // Both have the oldest first.
  List<T, FreeListEntry> warm_;
  List<T, FreeListEntry> cold_;
  std::size_t kept_ = 0;
  std::size_t count_ = 0;
};

}  // namespace roceway::collective
