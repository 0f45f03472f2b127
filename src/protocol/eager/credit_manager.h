// The receiver's side of eager credit: it lends to senders that run short, and recalls from senders
// that do not use what they have.
#pragma once

#include <optional>
#include <vector>

#include "protocol/eager/credit.h"
#include "protocol/outbox.h"

namespace roceway::protocol {

class CreditManager {
 public:
  CreditManager(CreditPool& pool, const Peers& peers, Outbox& outbox) noexcept
      : pool_{pool}, peers_{peers}, outbox_{outbox} {}

  // The program has received a message that was charged `cost`.
  void on_freed(Peer& peer, std::size_t cost) {
    peer.granted.on_freed(cost);
    is_receiving_ = true;
    if (peer.granted.account().must_repay()) [[unlikely]] {
      grant(peer, 0);
    }
  }
  // Every request is answered, as the peer's sends wait for the answer. After an empty answer they
  // go as rendezvous, which costs far more than to wait. So an empty answer is deferred for as long
  // as the program goes on receiving, and at most for two sweeps with no message from the peer.
  void on_request(Peer& peer, std::size_t cost);
  // Called at the start of each poll.
  void on_poll() {
    if (!deferred_.empty()) [[unlikely]] {
      answer_unless_receiving();
    }
  }
  [[nodiscard]] bool needs_polling() const noexcept { return !deferred_.empty(); }
  // A message has come that was sent without credit.
  void on_starved(Peer& peer, std::size_t cost);
  // Returns false if the peer was not asked to return credit, or cannot have had that much.
  [[nodiscard]] bool on_returned(Peer& peer, std::size_t credit) noexcept;
  // The peer has said goodbye, and all of its messages are received.
  void close(Peer& peer) noexcept { peer.granted.close(pool_); }

  // Answers the requests that were deferred too long. While the pool is short, it also recalls the
  // credit that has not been used since the last sweep.
  void sweep();

 private:
  struct DeferredRequest {
    Peer* peer = nullptr;
    // The peer's count of messages at the last sweep, if its request was deferred by then.
    std::optional<std::uint32_t> serial_at_sweep{};
  };

  [[nodiscard]] std::size_t first_credit(const Peer& peer) const noexcept {
    return peers_.in_own_job(peer) ? pool_.first_credit() : 0;
  }
  [[nodiscard]] std::size_t lend(Peer& peer, std::size_t cost);
  // Sends the peer what it is owed, and `more`. The record answers a request that `is_asked` for
  // just now, or one that was deferred.
  void grant(Peer& peer, std::size_t more, bool is_asked = false);
  void recall(Peer& peer, std::size_t credit);
  void answer_unless_receiving();

  CreditPool& pool_;
  const Peers& peers_;
  Outbox& outbox_;
  std::vector<Peer*> borrowers_;  // Peers with more than their first credit, the earliest first.
  std::vector<DeferredRequest> deferred_;  // Some requests have been answered since.
  bool is_receiving_ = false;  // The program has received a message since the last poll.
};

}  // namespace roceway::protocol
