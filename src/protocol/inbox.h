// Takes active messages apart, and hands each record to the side that it is for.
#pragma once

#include "base/containers/scattered.h"
#include "protocol/receiver.h"
#include "protocol/sender.h"

namespace roceway::protocol {

namespace rma {
class Service;
}

class Inbox {
 public:
  Inbox(Ledger& ledger, Outbox& outbox, Sender& sender, Receiver& receiver,
        CreditManager& credit_manager, rma::Service& one_sided) noexcept
      : ledger_{ledger},
        peers_{ledger.peers},
        outbox_{outbox},
        sender_{sender},
        receiver_{receiver},
        credit_manager_{credit_manager},
        one_sided_{one_sided} {}

  // What arrives here has passed the transport's checks and comes from a rank of ours. So a record
  // that makes no sense ends the job: to drop it would be to lose a message.
  void on_message(Bytes message) noexcept;
  // The same for one that still lies in its packets. Large payloads go straight from there.
  void on_scattered(Bytes message, Scattered& pieces) noexcept;
  // These take what lies in mailboxes, and return how much.
  unsigned collect_slots(Peer& peer) noexcept;
  unsigned collect_slots() noexcept {
    unsigned count = 0;
    for (Peer* const peer : ledger_.mailboxes.senders()) count += collect_slots(*peer);
    return count;
  }

 private:
  // `pieces` is null for a message that lies in one piece.
  void take_apart(Bytes message, Scattered* pieces) noexcept;
  void count_message(Peer& peer);
  [[gnu::cold]] void on_nonsense(const Peer& peer);
  // For a handler of exceptions.
  [[gnu::cold]] void on_exception() noexcept;
  [[nodiscard]] Peer* on_hello(Reader& in);
  [[nodiscard]] bool on_header(Peer& peer, Reader& in, Scattered* pieces);
  [[nodiscard]] bool on_control(Peer& peer, Reader& in, Scattered* pieces);

  Ledger& ledger_;
  Peers& peers_;
  Outbox& outbox_;
  Sender& sender_;
  Receiver& receiver_;
  CreditManager& credit_manager_;
  rma::Service& one_sided_;
};

}  // namespace roceway::protocol
