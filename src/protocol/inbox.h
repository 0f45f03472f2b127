// Takes active messages apart, and hands each record to the side that it is for.
#pragma once

#include "protocol/receiver.h"
#include "protocol/sender.h"

namespace roceway::protocol {

namespace rma {
class Service;
}

class Inbox {
 public:
  Inbox(Peers& peers, Sender& sender, Receiver& receiver, rma::Service& one_sided) noexcept
      : peers_{peers}, sender_{sender}, receiver_{receiver}, one_sided_{one_sided} {}

  // What arrives here has passed the transport's checks and comes from a rank of ours. So a record
  // that makes no sense ends the job: to drop it would be to lose a message.
  void on_message(Bytes message) noexcept;

 private:
  [[nodiscard]] Peer* on_hello(Reader& in);
  [[nodiscard]] bool on_header(Peer& peer, Reader& in);
  [[nodiscard]] bool on_control(Peer& peer, Reader& in);

  Peers& peers_;
  Sender& sender_;
  Receiver& receiver_;
  rma::Service& one_sided_;
};

}  // namespace roceway::protocol
