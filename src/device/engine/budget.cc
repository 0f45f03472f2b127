#include "device/engine/budget.h"

namespace roceway::engine {
namespace {

constexpr std::uint32_t kFirstDemand = 16 * kFullCharge;
constexpr std::size_t kMostGranted = std::size_t{1} << 30;
constexpr Duration kUsePeriod = 1ms;
// A peer waits this long for others to use up their windows before those are taken back.
constexpr Duration kStarved = 500us;
// A peer that has sent nothing for this long loses its window to one that needs more.
constexpr Duration kIdle = 10ms;
// A peer that does not confirm a recall in this time is stopped or gone, and is not sending.
constexpr Duration kRecallTimeout = 50ms;

}  // namespace

SendBudget::SendBudget(std::size_t total) noexcept
    : total_{static_cast<std::uint32_t>(
          std::clamp<std::size_t>(total, 2 * kFullCharge, kMostGranted))},
      free_{total_} {}

void SendBudget::on_packet(Share& share, std::uint32_t charge, Instant now) noexcept {
  share.used += charge;
  if (share.held == 0) return;
  share.since = now;
  holders_.push_back(share);
  hold(share, share.held - std::min(share.held, charge));
}

void SendBudget::on_query(Share& share, std::uint16_t serial, bool hungry, Instant now) noexcept {
  // The query came after all that the peer sent under earlier windows.
  if (serial == share.serial) hold(share, std::min(share.held, share.window));
  if (hungry && std::min(share.held, share.window) < kFullCharge) {
    if (waiters_.empty()) starved_since_ = now;
    waiters_.enlist(share);
    recount(share);
    deadline_ = Instant{};
  }
}

void SendBudget::renew(Share& share, Instant now) noexcept {
  const bool wants_more = share.used >= share.demand / 4;
  if (wants_more) share.demand = std::min(total_, 2 * share.demand);
  share.demand = std::max(share.demand, kFirstDemand);
  if (!share.fresh) {
    // While others wait, what a peer has used goes to them, and it queues up in its turn.
    const std::uint32_t available = share.held + (waiters_.empty() ? free_ : 0);
    grant(share, std::min(fair_window(share), available), now);
    if (share.used >= share.window / 4 && share.window < std::min(share.demand, total_ / 2)) {
      cramped_ = true;
      deadline_ = Instant{};
    }
  }
  // Over a time and not from one grant to the next, as a paced peer asks for many.
  if (wants_more || now >= share.counted_from + kUsePeriod) {
    share.used = 0;
    share.counted_from = now;
  }
  share.fresh = false;
  // Acknowledging what has arrived since a fresh window was decided must not open it again.
  if (share.window > share.held) grant(share, share.held, now);
}

void SendBudget::close(Share& share) noexcept {
  List<Share, Waiting>::remove(share);
  hold(share, 0);
}

SendBudget::Share* SendBudget::poll_change(Instant now) noexcept {
  while (!recalled_.empty() && now >= recalled_.front()->since + kRecallTimeout) {
    hold(*recalled_.front(), 0);
  }
  Share* const waiter = waiters_.front();
  if (waiter != nullptr && waiter->held + free_ >= kFullCharge) {
    const std::uint32_t window = std::min(fair_window(*waiter), waiter->held + free_);
    List<Share, Waiting>::remove(*waiter);
    waiter->fresh = true;
    grant(*waiter, window, now);
    starved_since_ = now;
    return waiter;
  }
  if (Share* const idlest = holders_.front(); idlest != nullptr) {
    const bool starved = waiter != nullptr && now >= starved_since_ + kStarved;
    if (starved || (cramped_ && now >= idlest->since + kIdle)) return recall(*idlest, now);
  }
  cramped_ = false;
  deadline_ = recalled_.empty() ? kNever : recalled_.front()->since + kRecallTimeout;
  if (waiter != nullptr && !holders_.empty()) {
    deadline_ = std::min(deadline_, starved_since_ + kStarved);
  }
  return nullptr;
}

// No peer gets over half, so that a second one is served at once.
std::uint32_t SendBudget::fair_window(const Share& share) const noexcept {
  const std::uint32_t part = total_ / std::max(2U, peers_ + (share.counted ? 0 : 1));
  return std::max(kFullCharge, std::min(part, std::max(share.demand, kFirstDemand)));
}

void SendBudget::grant(Share& share, std::uint32_t window, Instant now) noexcept {
  if (window != share.window) ++share.serial;
  share.window = window;
  if (window != 0) {
    share.since = now;
    holders_.push_back(share);
  }
  hold(share, std::max(share.held, window));
}

void SendBudget::hold(Share& share, std::uint32_t held) noexcept {
  if (held < share.held && !waiters_.empty()) deadline_ = Instant{};
  free_ = free_ + share.held - held;
  share.held = held;
  if (held == 0) List<Share, Holding>::remove(share);
  recount(share);
}

void SendBudget::recount(Share& share) noexcept {
  const bool counts = share.held != 0 || List<Share, Waiting>::holds(share);
  peers_ = peers_ - (share.counted ? 1 : 0) + (counts ? 1 : 0);
  share.counted = counts;
}

SendBudget::Share* SendBudget::recall(Share& share, Instant now) noexcept {
  share.fresh = true;
  share.demand = 0;
  grant(share, 0, now);
  share.since = now;
  recalled_.push_back(share);
  return &share;
}

}  // namespace roceway::engine
