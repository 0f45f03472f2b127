// The sending side: which protocol a message takes, and when it goes.
#pragma once

#include "protocol/ledger.h"
#include "protocol/open_sends.h"
#include "protocol/outbox.h"

namespace roceway::protocol {

class Sender {
 public:
  Sender(Ledger& ledger, OpenSends& sends, Outbox& outbox) noexcept
      : ledger_{ledger},
        sends_{sends},
        outbox_{outbox},
        most_in_parts_{std::min(ledger.settings.eager_limit,
                                uct::send_window(ledger.lanes.network().interface()))} {}

  // Whether `send` is small and its peer has no credit for it.
  [[nodiscard]] bool lacks_credit(const Send& send) const noexcept {
    return is_small(send) && send.peer->credit < eager_cost(send.payload.size);
  }
  // A blocking standard send that goes at once in a short message. Else it does nothing.
  [[nodiscard]] bool try_send(Peer& peer, const Envelope& envelope, Bytes payload) noexcept;
  // The peer's channel is open.
  void post(Send& send);

  // These return false if the record names no send that waits for it.
  [[nodiscard]] bool on_done(Peer& peer, const record::Control& done) noexcept;
  [[nodiscard]] bool on_clear(Peer& peer, const record::Control& clear) noexcept;

 private:
  [[nodiscard]] bool is_small(const Send& send) const noexcept {
    return send.payload.size <=
           std::min<std::size_t>(ledger_.settings.eager_limit, send.peer->channel.max_eager);
  }
  void choose_protocol(Send& send) noexcept;
  [[nodiscard]] bool should_go_in_parts(const Send& send) noexcept;
  [[nodiscard]] bool should_hold(const Send& send) noexcept;
  [[nodiscard]] Send* awaiting_answer(Peer& peer, std::uint32_t handle) const noexcept;

  Ledger& ledger_;
  OpenSends& sends_;
  Outbox& outbox_;
  std::size_t most_in_parts_;
  // What has gone in parts since the poll of that number.
  std::uint64_t parts_poll_ = 0;
  std::size_t parts_bytes_ = 0;
};

}  // namespace roceway::protocol
