#include "protocol/rma/accumulate_guard.h"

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

bool has_died(const Roster& roster, int rank) {
  if (const Member* const member = roster.find(rank)) {
    const Peer& peer = member->backlog.circuit.peer();
    if (peer.channel.local) return roster.service.ledger.ifaces.has_ended(peer.card.name);
  }
  const auto found = roster.neighbours.find(rank);
  return found != roster.neighbours.end() && found->second.process != 0 &&
         LocalProcess{found->second.process}.has_ended();
}

}  // namespace

void AccumulateGuard::lock_slowly(Roster& roster) const noexcept {
  Ledger& ledger = roster.service.ledger;
  Instant next_check = kNever;
  for (unsigned spins = 0;; ++spins) {
    const std::uint32_t holder = holder_->load(std::memory_order_relaxed);
    if (holder == 0 && try_lock(roster)) return;
    if (holder == 0 || spins < kSpinsBeforeYield) {
      relax();
      continue;
    }
    std::this_thread::yield();
    const Instant now = ledger.host.now();
    if (next_check != kNever && now < next_check) continue;
    next_check = now + kHolderCheckInterval;
    const std::lock_guard hold{roster.service.lock};
    if (has_died(roster, static_cast<int>(holder - 1)) && holder_->load() == holder) {
      return ledger.peers.fatal("rank " + std::to_string(holder - 1) +
                                " of a window has died in the middle of an accumulate; look for " +
                                "its own error message, or for the out-of-memory killer in the " +
                                "host's log");
    }
  }
}

}  // namespace roceway::protocol::rma
