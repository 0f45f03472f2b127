#include "protocol/rma/sync/accumulate_guard.h"

#include <mutex>
#include <thread>

namespace roceway::protocol::rma {
namespace {

// A holder that runs is done by then, so this one has likely lost its core.
constexpr unsigned kSpinsBeforeYield = 2000;
constexpr Duration kHolderCheckInterval = 200ms;

void relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

void AccumulateGuard::lock_slowly(Group& group) const noexcept {
  Instant next_check = kNever;
  for (unsigned spins = 0;; ++spins) {
    const std::uint32_t holder = holder_->load(std::memory_order_relaxed);
    if (holder == 0 && try_lock(group)) return;
    if (holder == 0 || spins < kSpinsBeforeYield) {
      relax();
      continue;
    }
    std::this_thread::yield();
    const Instant now = group.service.ledger.host.now();
    if (next_check != kNever && now < next_check) continue;
    next_check = now + kHolderCheckInterval;
    const std::lock_guard locked{group.service.lock};
    const auto rank = static_cast<int>(holder - 1);
    if (group.has_died(rank) && holder_->load() == holder) {
      return group.report_death(rank, "in the middle of an accumulate");
    }
  }
}

}  // namespace roceway::protocol::rma
