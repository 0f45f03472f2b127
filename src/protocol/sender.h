// The sending side: which protocol a message takes, and when it goes.
#pragma once

#include <unordered_map>

#include "base/settings/settings.h"
#include "protocol/open_sends.h"
#include "protocol/outbox.h"

namespace roceway::protocol {

class Sender {
 public:
  Sender(Peers& peers, OpenSends& sends, Outbox& outbox, const Settings& settings,
         const fabric::Host& host, Counters& counters) noexcept;

  // The largest message that goes to `peer` without waiting for its receive.
  [[nodiscard]] std::size_t eager_limit(const Peer& peer) const noexcept {
    return peer.endpoints().local ? local_limit_ : network_limit_;
  }
  [[nodiscard]] std::size_t least_eager_limit() const noexcept { return local_limit_; }

  // Whether `send` must go through pend(): it lacks credit, or follows a send that waits for some.
  [[nodiscard]] bool must_pend(const Send& send) const noexcept {
    return lacks_credit(send) || send.peer->sending.has_pending();
  }
  // post(), pend() and cancel() need the peer's endpoints open.
  void post(Send& send);
  // Keeps the send pending and asks the peer for credit, which the peer's keeper can give. If the
  // answer brings none, the pending sends go as rendezvous. Otherwise a receive that waits for one
  // of them might never match.
  void pend(Send& send);
  void cancel(const Send& send, Send& cancellation);
  // The oldest send that waits for credit from `peer`, or null.
  [[nodiscard]] const Send* first_pending(const Peer& peer) const noexcept;

  // A poll ends every burst of nonblocking sends.
  void on_poll() noexcept { ++polls_; }

  // The handlers that return a bool return false if nothing waits for their record.
  [[nodiscard]] bool on_fin(Peer& peer, const record::Control& fin) noexcept;
  [[nodiscard]] bool on_cts(Peer& peer, const record::Control& cts) noexcept;
  [[nodiscard]] bool on_cancelled(Peer& peer, const record::Control& answer);
  [[nodiscard]] bool on_credit(Peer& peer, const record::Control& grant);
  void on_recall(Peer& peer, std::size_t most);
  void on_goodbye(Peer& peer);

 private:
  [[nodiscard]] static bool fits_one_message(const Send& send) noexcept {
    return send.payload.size <= send.peer->endpoints().max_eager;
  }
  // A synchronous send waits for its receive anyway, so eager fragments would gain it nothing.
  [[nodiscard]] bool is_eager(const Send& send) const noexcept {
    return send.payload.size <= eager_limit(*send.peer) &&
           (!send.synchronous || fits_one_message(send));
  }
  [[nodiscard]] bool lacks_credit(const Send& send) const noexcept {
    return is_eager(send) && !send.peer->sending.credit().covers(eager_cost(send.payload.size));
  }
  void number(Send& send) noexcept;
  // Chooses the protocol of a send that has the credit that it needs.
  void choose_protocol(Send& send) noexcept;
  // Chooses the protocol of a send that has to go without credit.
  void choose_starved_protocol(Send& send) noexcept;
  // Queues the send in the outbox. Returns false if it is to wait for credit instead.
  [[nodiscard]] bool try_queue(Send& send);
  // Queues the pending sends that have credit or cannot hope for any, and asks for more for the
  // rest.
  void progress_pending(Peer& peer);
  void queue(Send& send);
  [[nodiscard]] Send* awaiting_answer(Peer& peer, std::uint32_t handle) const noexcept;

  Peers& peers_;
  OpenSends& sends_;
  Outbox& outbox_;
  const Settings& settings_;
  const Clock& clock_;
  Counters& counters_;
  std::size_t local_limit_;
  std::size_t network_limit_;
  std::uint32_t polls_ = 0;  // The count wraps.
  // Has a list, which is not empty, for just the peers whose SendState::has_pending() is true.
  std::unordered_map<const Peer*, List<Request>> pending_;
};

}  // namespace roceway::protocol
