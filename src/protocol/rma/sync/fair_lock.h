// A lock that ranks hold in modes, and that starves no mode.
#pragma once

#include <cstdint>

#include "base/containers/ring.h"

namespace roceway::protocol::rma {

// Any number of ranks may hold a lock in one mode, unless that is kExclusive.
enum class LockMode : std::uint8_t {
  kNone,
  // The modes of the lock of one rank's memory.
  kShared,
  kExclusive,
  // The modes of the lock of a window as a whole.
  kAllShared,
  kSomeExclusive,
};

// No rank joins the holders while another waits. When the holders have all left, the lock goes to
// the rank that has waited longest, and to all waiting ranks that can hold it together with that
// one.
class FairLock {
 public:
  // Returns whether the rank has the lock at once. An `urgent` rank joins holders of its mode even
  // if others wait.
  [[nodiscard]] bool request(int rank, LockMode mode, bool urgent = false) {
    const bool joins = mode == mode_ && mode != LockMode::kExclusive && (urgent || !contended());
    if (holders_ != 0 && !joins) {
      waiting_.push_back({rank, mode});
      return false;
    }
    mode_ = mode;
    ++holders_;
    return true;
  }

  // The request of `rank`, if it waits, has become urgent. Returns whether it has the lock now.
  [[nodiscard]] bool urge(int rank) {
    bool joins = false;
    for (std::size_t left = waiting_.size(); left != 0; --left) {
      const Waiter next = waiting_.front();
      waiting_.pop_front();
      if (next.rank == rank && next.mode == mode_ && mode_ != LockMode::kExclusive) {
        joins = true;
        ++holders_;
      } else {
        waiting_.push_back(next);
      }
    }
    return joins;
  }

  // Releases one hold of the lock, and calls `grant` with each rank that gets the lock by that.
  template <typename Grant>
  void release(Grant grant) {
    if (--holders_ != 0 || !contended()) return;
    mode_ = waiting_.front().mode;
    for (std::size_t left = mode_ == LockMode::kExclusive ? 1 : waiting_.size(); left != 0;
         --left) {
      const Waiter next = waiting_.front();
      waiting_.pop_front();
      if (next.mode != mode_) {
        waiting_.push_back(next);
        continue;
      }
      ++holders_;
      grant(next.rank);
    }
  }

  [[nodiscard]] bool held() const noexcept { return holders_ != 0; }
  [[nodiscard]] bool contended() const noexcept { return !waiting_.empty(); }
  [[nodiscard]] LockMode mode() const noexcept { return mode_; }

 private:
  struct Waiter {
    int rank;
    LockMode mode;
  };

  LockMode mode_ = LockMode::kNone;
  std::uint32_t holders_ = 0;
  Ring<Waiter> waiting_;
};

}  // namespace roceway::protocol::rma
