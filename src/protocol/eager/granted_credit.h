// What a receiver keeps of the credit that it has granted to one sender.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "protocol/eager/credit.h"

namespace roceway::protocol {

// The CreditManager drives this state. The Outbox only repays, in active messages that go anyway.
class GrantedCredit {
 public:
  // A rank of this job starts with its even share of the pool.
  void open(std::size_t first_credit) noexcept { account_.window = first_credit; }
  void close(CreditPool& pool) noexcept { pool.close(account_); }
  [[nodiscard]] const Account& account() const noexcept { return account_; }

  // The program has received a message that was charged `cost`, which is now owed to the sender.
  void on_freed(std::size_t cost) noexcept { account_.owed += cost; }
  [[nodiscard]] std::size_t repay() noexcept { return account_.repay(); }
  [[nodiscard]] std::size_t take_use() noexcept { return account_.take_use(); }

  // Returns by how much the window has grown, which may be nothing.
  [[nodiscard]] std::size_t borrow(CreditPool& pool, std::size_t cost) noexcept {
    return pool.lend(account_, cost);
  }
  // Returns whether the sender has yet to be put on the manager's list of borrowers.
  [[nodiscard]] bool join_borrowers() noexcept { return !std::exchange(is_borrower_, true); }
  // Returns whether the sender is to be taken off that list, as it has no loan left.
  [[nodiscard]] bool leave_borrowers_if_repaid(std::size_t first_credit) noexcept {
    is_borrower_ = account_.window > first_credit;
    return !is_borrower_;
  }

  // Takes back as much of `credit` as is still owed to the sender, which needs no message. Returns
  // the rest. If there is any, a recall is open, and the caller must send it.
  [[nodiscard]] std::size_t recall(CreditPool& pool, std::size_t credit) noexcept {
    const auto at_hand = static_cast<std::uint32_t>(std::min<std::size_t>(credit, account_.owed));
    account_.owed -= at_hand;
    account_.repaid += at_hand;
    pool.take_back(account_, at_hand);
    if (at_hand != credit) is_recalled_ = true;
    return credit - at_hand;
  }
  [[nodiscard]] bool is_recalled() const noexcept { return is_recalled_; }
  // Returns false if no recall was open.
  [[nodiscard]] bool end_recall() noexcept { return std::exchange(is_recalled_, false); }
  void on_returned(CreditPool& pool, std::size_t credit) noexcept {
    pool.take_back(account_, credit);
  }

  // Whether the sender is on the manager's list of deferred requests, answered since or not.
  [[nodiscard]] bool is_on_deferred_list() const noexcept { return answer_ != Answer::kNone; }
  [[nodiscard]] bool is_deferred() const noexcept { return answer_ == Answer::kDeferred; }
  void defer_answer() noexcept { answer_ = Answer::kDeferred; }
  // Returns whether an answer was deferred. If so, the caller must send it now.
  [[nodiscard]] bool take_deferred_answer() noexcept {
    if (!is_deferred()) return false;
    answer_ = Answer::kSent;
    return true;
  }
  void leave_deferred_list() noexcept { answer_ = Answer::kNone; }

 private:
  // The state of the answer to the sender's request for credit.
  enum class Answer : std::uint8_t {
    kNone,
    kDeferred,
    kSent,  // The sender is still on the manager's list of deferred requests.
  };

  Account account_;
  Answer answer_ = Answer::kNone;
  bool is_borrower_ = false;
  bool is_recalled_ = false;
};

}  // namespace roceway::protocol
