// Takes active messages apart, and hands each record to the side that it is for.
#pragma once

#include "base/containers/scattered.h"
#include "protocol/receiver.h"
#include "protocol/sender.h"

namespace roceway::protocol {

namespace rma {
class Service;
}

// What arrives here has passed the transport's checks and comes from a Roceway rank. So a malformed
// record ends the job: to drop it would be to lose a message.
class Inbox {
 public:
  Inbox(Peers& peers, Mailboxes& mailboxes, Outbox& outbox, Sender& sender, Receiver& receiver,
        CreditManager& credit_manager, rma::Service& one_sided, MonitorMessages& monitor_messages,
        Random& random) noexcept
      : peers_{peers},
        mailboxes_{mailboxes},
        outbox_{outbox},
        sender_{sender},
        receiver_{receiver},
        credit_manager_{credit_manager},
        one_sided_{one_sided},
        monitor_messages_{monitor_messages},
        random_{random} {}

  void on_message(Bytes message) noexcept;
  // Takes an active message that still lies in its packets. Large payloads are copied from there
  // straight into their receives.
  void on_scattered(Bytes message, Scattered& pieces) noexcept;
  // Take the messages that lie in one peer's mailbox, or in all. They return how many.
  unsigned collect_slots(Peer& peer) noexcept;
  unsigned collect_slots() noexcept {
    unsigned count = 0;
    for (Peer* const peer : mailboxes_.senders()) count += collect_slots(*peer);
    return count;
  }

 private:
  // `pieces` is null for a message that lies in one piece.
  void take_apart(Bytes message, Scattered* pieces) noexcept;
  void count_message(Peer& peer);
  [[gnu::cold]] void on_malformed(const Peer& peer);
  // Ends the job over the exception that is being handled.
  [[gnu::cold]] void on_exception() noexcept;
  [[nodiscard]] Peer* on_hello(Reader& in);
  // on_header() and on_control() return false if the record is malformed or unexpected.
  [[nodiscard]] bool on_header(Peer& peer, Reader& in, Scattered* pieces);
  [[nodiscard]] bool on_control(Peer& peer, Reader& in, Scattered* pieces);

  Peers& peers_;
  Mailboxes& mailboxes_;
  Outbox& outbox_;
  Sender& sender_;
  Receiver& receiver_;
  CreditManager& credit_manager_;
  rma::Service& one_sided_;
  MonitorMessages& monitor_messages_;
  Random& random_;
};

}  // namespace roceway::protocol
