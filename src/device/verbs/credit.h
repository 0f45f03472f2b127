// Keeps a sender within the receive buffers of its peer. A NIC that has none answers with an RNR
// NAK, and the sender's NIC then waits and repeats all that followed.
#pragma once

#include <algorithm>
#include <cstdint>

namespace roceway::verbs {

// One end of an RC queue pair. Each request that takes a receive spends one credit, and a message
// grants credit in its immediate data. A message that does nothing else may spend the last credit,
// so two ends never wait for each other. The class does no I/O.
class Credit {
 public:
  // The buffers of one receive queue, among the queue pairs that take from it.
  struct Pool {
    std::uint32_t spare = 0;  // Buffers beyond the least window of each member.
    std::uint32_t lent = 0;
    std::uint32_t promised = 0;
    std::uint32_t members = 0;
  };

  // Both ends start with a window of `least`.
  Credit(Pool& pool, std::uint32_t least) noexcept
      : pool_{pool}, least_{least}, window_{least}, promised_{least}, available_{least} {
    ++pool_.members;
    pool_.promised += promised_;
  }
  Credit(const Credit&) = delete;
  Credit& operator=(const Credit&) = delete;
  ~Credit() {
    --pool_.members;
    pool_.promised -= promised_;
    pool_.lent -= window_ - least_;
  }

  // How many requests may go, other than a grant.
  [[nodiscard]] std::uint32_t for_requests() const noexcept {
    return available_ - std::min(available_, 1U);
  }
  void spend(std::uint32_t count) noexcept { available_ -= count; }
  // The credit to grant in a message that goes now. The receive queue has `posted` buffers.
  [[nodiscard]] std::uint32_t grant(std::uint32_t posted) noexcept {
    const std::uint32_t granted = grantable(posted);
    promised_ += granted;
    pool_.promised += granted;
    return granted;
  }
  // A request of the peer's has taken a receive.
  void on_receive(std::uint32_t granted) noexcept {
    available_ += granted;
    if (promised_ == 0) return;
    --promised_;
    --pool_.promised;
  }

  // Whether the peer is running out of credit, as nothing has gone back to it.
  [[nodiscard]] bool is_owed() const noexcept { return 2 * promised_ <= window_; }
  // For a peer that is_owed(): its window becomes its share of the spare buffers, as far as they
  // are free.
  void resize_window() noexcept {
    pool_.lent -= window_ - least_;
    const std::uint32_t loan = std::min(pool_.spare / pool_.members, pool_.spare - pool_.lent);
    window_ = std::max(promised_, std::min(least_ + loan, kLargestWindow));
    pool_.lent += window_ - least_;
  }
  // Whether a grant may go as a message of its own, and is worth one.
  [[nodiscard]] bool may_grant_alone(std::uint32_t posted) const noexcept {
    return available_ != 0 && grantable(posted) >= least_ / 2;
  }

 private:
  // This limit stops one idle peer from keeping all of the spare buffers.
  static constexpr std::uint32_t kLargestWindow = 128;

  [[nodiscard]] std::uint32_t grantable(std::uint32_t posted) const noexcept {
    return std::min(window_ - promised_, posted - std::min(posted, pool_.promised));
  }

  Pool& pool_;
  std::uint32_t least_;
  // The credit that the peer may have with this end, and has: promised_ <= window_.
  std::uint32_t window_;
  std::uint32_t promised_;
  std::uint32_t available_;  // The credit that this end has with the peer.
};

}  // namespace roceway::verbs
