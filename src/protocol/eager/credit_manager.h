// The receiver's side of eager credit: it lends to senders that run short, and recalls from those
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

  // A message that was charged `cost` has been received.
  void on_freed(Peer& peer, std::size_t cost) {
    peer.account.owed += cost;
    is_receiving_ = true;
    if (peer.account.must_repay()) [[unlikely]] {
      grant(peer, 0);
    }
  }
  // The peer's sends wait for the answer, so there is one even if nothing can be lent. But the
  // peer then sends them as rendezvous, which costs far more than to wait. So that answer is put
  // off for as long as the program goes on taking messages, and at most for two sweeps.
  void on_request(Peer& peer, std::size_t cost);
  // At the start of each poll.
  void on_poll() {
    if (!deferred_.empty()) [[unlikely]] {
      answer_unless_receiving();
    }
  }
  [[nodiscard]] bool needs_polling() const noexcept { return !deferred_.empty(); }
  // A message has come that found no credit.
  void on_starved(Peer& peer, std::size_t cost);
  // Returns false if the peer cannot have had that much, or was not asked for it.
  [[nodiscard]] bool on_returned(Peer& peer, std::size_t credit) noexcept;
  // The peer has said goodbye, and all of its messages are received.
  void close(Peer& peer) noexcept { pool_.close(peer.account); }

  // While the pool is short, recalls what has not been used since the last sweep.
  void sweep();

 private:
  struct DeferredRequest {
    Peer* peer = nullptr;
    std::optional<std::uint32_t> headers_at_sweep{};  // Its count, if it was waiting then.
  };

  [[nodiscard]] std::size_t first_credit(const Peer& peer) const noexcept {
    return peers_.in_own_job(peer) ? pool_.first_credit() : 0;
  }
  [[nodiscard]] std::size_t lend(Peer& peer, std::size_t cost);
  // Sends what is owed, and `more`. That answers a request, if one is open.
  void grant(Peer& peer, std::size_t more);
  void recall(Peer& peer, std::size_t credit);
  void answer_unless_receiving();

  CreditPool& pool_;
  const Peers& peers_;
  Outbox& outbox_;
  std::vector<Peer*> borrowers_;  // Whose windows exceed their first credit, the earliest first.
  std::vector<DeferredRequest>
      deferred_;               // Whose requests were put off. Some have had their answer since.
  bool is_receiving_ = false;  // A message has been received since the last poll.
};

}  // namespace roceway::protocol
