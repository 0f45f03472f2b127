// What makes accumulates atomic in memory that several ranks have mapped.
#pragma once

#include "protocol/rma/group.h"

namespace roceway::protocol::rma {

// Whoever applies an accumulate to an allocated window holds the spin lock of its target: an origin
// on the same host, or the target for one elsewhere. Its user need not hold the worker's lock.
class AccumulateGuard {
 public:
  // A longer accumulate lets others in between its parts.
  static constexpr std::size_t kMostBytes = std::size_t{64} << 10;

  // With null it guards nothing.
  AccumulateGuard(Group& group, SharedState* target) noexcept
      : holder_{target != nullptr ? &target->accumulating : nullptr} {
    if (holder_ != nullptr && !try_lock(group)) [[unlikely]] {
      lock_slowly(group);
    }
  }
  AccumulateGuard(const AccumulateGuard&) = delete;
  AccumulateGuard& operator=(const AccumulateGuard&) = delete;
  ~AccumulateGuard() {
    if (holder_ != nullptr) holder_->store(0, std::memory_order_release);
  }

 private:
  [[nodiscard]] bool try_lock(const Group& group) const noexcept {
    std::uint32_t nobody = 0;
    return holder_->compare_exchange_strong(nobody, static_cast<std::uint32_t>(group.rank) + 1,
                                            std::memory_order_acquire);
  }
  // Ends the job if the holder has died.
  [[gnu::noinline]] void lock_slowly(Group& group) const noexcept;

  std::atomic<std::uint32_t>* holder_;
};

}  // namespace roceway::protocol::rma
