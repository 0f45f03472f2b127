// A lock that ranks hold in modes, and that starves no mode.
#pragma once

#include <cstdint>

#include "base/containers/ring.h"

namespace roceway::protocol::rma {

// Any number of ranks may hold a lock in one mode, unless that is kExclusive.
enum class LockMode : std::uint8_t {
  kNone,
  // Of one rank's memory.
  kShared,
  kExclusive,
  // Of a window as a whole.
  kAllShared,
  kSomeExclusive,
};

// Nobody joins the holders while another waits. When they have all left, it is the turn of the one
// that has waited longest, and of all that wait and can hold it together with that one.
class FairLock {
 public:
  // Returns whether the rank has it at once. One that is `urgent` joins holders of its mode anyway.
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

  // Calls `grant` with each rank that has it now.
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
