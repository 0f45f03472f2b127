// The sending side: which protocol a message takes, and when it goes.
#pragma once

#include "protocol/ledger.h"
#include "protocol/open_sends.h"
#include "protocol/outbox.h"

namespace roceway::protocol {

class Sender {
 public:
  Sender(Ledger& ledger, OpenSends& sends, Outbox& outbox) noexcept;

  // The largest message that goes to `peer` without waiting for its receive.
  [[nodiscard]] std::size_t eager_limit(const Peer& peer) const noexcept {
    return peer.endpoints.local ? local_limit_ : network_limit_;
  }
  [[nodiscard]] std::size_t least_eager_limit() const noexcept { return local_limit_; }

  // Whether `send` lacks credit, or comes after one that waits for it.
  [[nodiscard]] bool must_pend(const Send& send) const noexcept {
    return lacks_credit(send) || send.peer->holds;
  }
  // For these three, the peer's channel is open.
  void post(Send& send);
  // The peer is asked for credit, which its keeper can give. If that brings none, the sends that
  // are held go as rendezvous, or a receive that waits for one of them might never match.
  void pend(Send& send);
  void cancel(const Send& send, Send& cancellation);

  // These return false if the record names no send that waits for it.
  [[nodiscard]] bool on_fin(Peer& peer, const record::Control& fin) noexcept;
  [[nodiscard]] bool on_cts(Peer& peer, const record::Control& cts) noexcept;
  [[nodiscard]] bool on_cancelled(Peer& peer, const record::Control& answer);
  [[nodiscard]] bool on_credit(Peer& peer, const record::Control& credit);
  void on_recall(Peer& peer, std::size_t most);
  void on_goodbye(Peer& peer);

 private:
  [[nodiscard]] static bool fits_one_message(const Send& send) noexcept {
    return send.payload.size <= send.peer->endpoints.max_eager;
  }
  // A synchronous send waits for its receive anyway, so parts would gain it nothing.
  [[nodiscard]] bool is_eager(const Send& send) const noexcept {
    return send.payload.size <= eager_limit(*send.peer) &&
           (!send.synchronous || fits_one_message(send));
  }
  [[nodiscard]] bool lacks_credit(const Send& send) const noexcept {
    return is_eager(send) && send.peer->credit < eager_cost(send.payload.size);
  }
  void number(Send& send) noexcept;
  // One for a send that has the credit it needs, and one for a send that has not.
  void choose_protocol(Send& send) noexcept;
  void starve(Send& send) noexcept;
  // Queues it, unless it is to wait for credit.
  [[nodiscard]] bool try_queue(Send& send);
  // Queues the held sends that have credit, or that cannot hope for it.
  void release(Peer& peer);
  void queue(Send& send);
  [[nodiscard]] Send* awaiting_answer(Peer& peer, std::uint32_t handle) const noexcept;

  Ledger& ledger_;
  OpenSends& sends_;
  Outbox& outbox_;
  std::size_t local_limit_;
  std::size_t network_limit_;
};

}  // namespace roceway::protocol
