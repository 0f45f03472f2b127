// A free list of requests, which keep their memory for their next use within a budget.
#pragma once

#include <cassert>
#include <cstddef>

#include "base/containers/list.h"

namespace roceway::collective {

struct FreeListEntry : Link<FreeListEntry> {
  std::size_t kept = 0;  // The entry's footprint, while it is on the list.
};

// T is a FreeListEntry with footprint() and shrink(). The entry that was used last is used next,
// and the entry that has lain longest is the first to lose its memory.
template <typename T>
class FreeList {
 public:
  // The most memory that the entries keep in all. Fresh memory costs a page fault for each page.
  static constexpr std::size_t kMostKept = std::size_t{32} << 20;
  static constexpr std::size_t kMostEntries = 1024;

  // Returns null if the list is empty.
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

  // Deletes the oldest entries, until at most `most` are left.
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

  // Warm entries still have their memory, and cold ones have lost it. Both lists have the oldest
  // first.
  List<T, FreeListEntry> warm_;
  List<T, FreeListEntry> cold_;
  std::size_t kept_ = 0;
  std::size_t count_ = 0;
};

}  // namespace roceway::collective
