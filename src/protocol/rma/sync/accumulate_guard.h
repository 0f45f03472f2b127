// What makes accumulates atomic in memory that several ranks have mapped.
#pragma once

#include "protocol/rma/waiter.h"

namespace roceway::protocol::rma {

// Holds the spin lock of one rank's memory in an allocated window. Whoever applies an accumulate to
// that memory needs the lock: an origin on the same host, or the target for an origin elsewhere.
class AccumulateGuard {
 public:
  // A longer accumulate lets others in after each part of this size.
  static constexpr std::size_t kMostBytes = std::size_t{64} << 10;

  // Adopts a lock that has been taken. With null it guards nothing.
  explicit AccumulateGuard(SharedState* locked) noexcept : locked_{locked} {}
  AccumulateGuard(const AccumulateGuard&) = delete;
  AccumulateGuard& operator=(const AccumulateGuard&) = delete;
  ~AccumulateGuard() {
    if (locked_ != nullptr) locked_->accumulating.store(0, std::memory_order_release);
  }

 private:
  SharedState* locked_;
};

// Takes those spin locks in the name of this rank. Callers of this class need not hold the worker's
// lock.
class AccumulateLocker {
 public:
  AccumulateLocker(int own_rank, Keeper& worker_lock, const Clock& clock, Waiter& waiter) noexcept
      : own_mark_{static_cast<std::uint32_t>(own_rank) + 1},
        worker_lock_{worker_lock},
        clock_{clock},
        waiter_{waiter} {}

  // With null it locks nothing.
  [[nodiscard]] AccumulateGuard lock(SharedState* target) const noexcept {
    if (target != nullptr && !try_lock(*target)) [[unlikely]] {
      lock_slowly(*target);
    }
    return AccumulateGuard{target};
  }

 private:
  [[nodiscard]] bool try_lock(SharedState& target) const noexcept {
    std::uint32_t nobody = 0;
    return target.accumulating.compare_exchange_strong(nobody, own_mark_,
                                                       std::memory_order_acquire);
  }
  // Ends the job if the lock's holder has died.
  [[gnu::noinline]] void lock_slowly(SharedState& target) const noexcept;

  const std::uint32_t own_mark_;  // What SharedState::accumulating is while this rank holds it.
  Keeper& worker_lock_;
  const Clock& clock_;
  Waiter& waiter_;
};

}  // namespace roceway::protocol::rma
