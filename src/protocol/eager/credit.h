// Credit bounds the memory that a rank spends on messages that no receive has asked for yet.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "protocol/match/chain.h"
#include "protocol/match/unexpected_messages.h"

namespace roceway::protocol {

// The memory that an eager payload takes while it waits.
constexpr std::size_t payload_footprint(std::size_t size) noexcept {
  return size <= Message::kInlineSize ? 0 : Chain::footprint(size);
}
// What an eager message costs its sender. Even an empty message costs something, so that a sender
// that is always ahead has to wait in the end.
constexpr std::size_t eager_cost(std::size_t size) noexcept {
  return 128 + payload_footprint(size);
}

// A receiver's account of one sender. 32 bits suffice, as a sender gets at most an eighth of the
// largest pool of 16 GiB.
struct Account {
  // Whether the owed credit should join a message that goes anyway, and whether it should go alone.
  [[nodiscard]] bool may_repay() const noexcept { return owed > window / 4; }
  [[nodiscard]] bool must_repay() const noexcept { return owed > window / 2; }
  [[nodiscard]] std::size_t repay() noexcept {
    repaid += owed;
    return std::exchange(owed, 0);
  }
  // The credit that the sender has used since the last call.
  [[nodiscard]] std::size_t take_use() noexcept { return owed + std::exchange(repaid, 0U - owed); }

  std::uint32_t window = 0;  // All credit that the sender has, has spent, or is owed.
  std::uint32_t owed = 0;
  std::uint32_t repaid = 0;  // The sum for take_use(). A wrap at worst costs one recall.
};

// One pool for all senders. Half of it is dealt out evenly among the job's ranks at the start, with
// no message needed. The rest is lent to senders that run short and to ranks of other jobs, or is
// set aside for reading ahead. An eighth of the pool is never lent, so that reading ahead is always
// possible.
class CreditPool {
 public:
  CreditPool(std::size_t total, std::size_t job_size) noexcept
      : largest_{total / 8},
        first_{std::min(largest_, total / 2 / std::max<std::size_t>(job_size, 1))},
        lendable_{total - first_ * job_size} {}

  [[nodiscard]] std::size_t first_credit() const noexcept { return first_; }
  // How much is to be recalled from senders that do not use it: once three quarters are lent,
  // enough to have half again.
  [[nodiscard]] std::size_t shortfall() const noexcept {
    const std::size_t unlent = spare_ + aside_ - largest_;
    const std::size_t for_loans = lendable_ - largest_;
    return unlent < for_loans / 4 ? for_loans / 2 - unlent : 0;
  }

  // Widens the window of a sender that lacks credit for a message of that `cost`. Returns by how
  // much, which may be nothing.
  [[nodiscard]] std::size_t lend(Account& account, std::size_t cost) noexcept {
    const std::size_t kept = largest_ - std::min(largest_, aside_);
    const std::size_t left = spare_ - std::min(spare_, kept);
    const std::size_t most = std::min(largest_ - account.window, left);
    if (most < cost) return 0;
    // The window doubles, and has room for a second message while the credit of the first is on its
    // way back. Beyond the one message, a loan takes only a fraction of what is left, to leave some
    // for other senders.
    const std::size_t wanted = std::max({std::size_t{account.window}, 2 * cost, kLeastLoan});
    const std::size_t more = std::clamp(std::min(wanted, left / 16), cost, most);
    spare_ -= more;
    account.window += more;
    account.repaid = account.window;  // Asking for credit counts as using it.
    return more;
  }
  // Narrows the window by `credit`, which the sender has returned or was still owed.
  void take_back(Account& account, std::size_t credit) noexcept {
    assert(credit <= account.window);
    account.window -= credit;
    spare_ += credit;
  }
  // The sender has left, and all of its messages are received.
  void close(Account& account) noexcept { spare_ += std::exchange(account, {}).window; }

  // Reading ahead takes at most a quarter of the pool, as other data waits behind what it fetches.
  [[nodiscard]] bool could_set_aside(std::size_t size) const noexcept { return size <= largest_; }
  [[nodiscard]] bool set_aside(std::size_t size) noexcept {
    if (size > std::min(spare_, 2 * largest_ - aside_)) return false;
    spare_ -= size;
    aside_ += size;
    return true;
  }
  void put_back(std::size_t size) noexcept {
    assert(size <= aside_);
    spare_ += size;
    aside_ -= size;
  }

 private:
  // A smaller loan is not worth the round trip that the sender waits for it.
  static constexpr std::size_t kLeastLoan = std::size_t{64} << 10;

  std::size_t largest_;
  std::size_t first_;
  std::size_t lendable_;
  std::size_t spare_ = lendable_;
  std::size_t aside_ = 0;  // `aside_ + spare_` is never less than `largest_`.
};

}  // namespace roceway::protocol
