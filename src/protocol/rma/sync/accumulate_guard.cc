#include "protocol/rma/sync/accumulate_guard.h"

#include <mutex>
#include <thread>

namespace roceway::protocol::rma {
namespace {

// A holder that runs is done after this many spins. Any other has likely lost its core.
constexpr unsigned kSpinsBeforeYield = 2000;
// How often a rank that spins asks the kernel whether the holder still lives.
constexpr Duration kHolderCheckInterval = 200ms;

void relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

void AccumulateLocker::lock_slowly(SharedState& target) const noexcept {
  Instant next_check = kNever;
  for (unsigned spins = 0;; ++spins) {
    const std::uint32_t holder = target.accumulating.load(std::memory_order_relaxed);
    if (holder == 0 && try_lock(target)) return;
    if (holder == 0 || spins < kSpinsBeforeYield) {
      relax();
      continue;
    }
    std::this_thread::yield();
    const Instant now = clock_.now();
    if (next_check != kNever && now < next_check) continue;
    next_check = now + kHolderCheckInterval;
    const std::lock_guard locked{worker_lock_};
    const auto rank = static_cast<int>(holder - 1);
    if (waiter_.has_died(rank) && target.accumulating.load() == holder) {
      waiter_.report_death(rank, "in the middle of an accumulate");
      return;
    }
  }
}

}  // namespace roceway::protocol::rma
