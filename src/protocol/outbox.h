// Packs what waits for a peer into active messages, as many records in each as fit. A send that
// needs no answer finishes when its last byte has left: the program may not call again for long.
#pragma once

#include <deque>
#include <vector>

#include "protocol/ledger.h"
#include "protocol/open_sends.h"

namespace roceway::protocol {

class Outbox {
 public:
  Outbox(Ledger& ledger, OpenSends& sends) noexcept : ledger_{ledger}, sends_{sends} {}

  // Sends a small eager message without queueing it, if nothing is in its way.
  [[nodiscard]] bool try_short(Send& send) noexcept;

  // Whether the sends that wait fill an active message.
  [[nodiscard]] static bool is_full(const Peer& peer) noexcept {
    return sizeof(Name) + peer.header_bytes >= peer.endpoints.max_message;
  }

  // These only queue. What is queued goes at the next flush.
  void add_header(Send& send) noexcept;
  void add_pipelined(Send& send) noexcept;
  void add_control(Peer& peer, const record::Control& control);
  void add_rma(Peer& peer) noexcept {
    peer.rma_has_output = true;
    unsent_.push_back(peer);
  }

  // Sends what the transport takes, and leaves the rest for retry(). Returns how many it took.
  unsigned flush(Peer& peer, bool only_full = false) noexcept;
  unsigned flush_all() noexcept { return unsent_.empty() ? 0 : flush_each(); }
  // Goes on with some of the peers for which something was left. Thousands may be, and a poll must
  // not take long for that. All get another turn if the transport has `moved`.
  unsigned retry(bool moved) noexcept {
    return stalled_.empty() && due_.empty() ? 0 : retry_some(moved);
  }
  // Whether retry() has yet to look at some that may be able to go on.
  [[nodiscard]] bool needs_polling() const noexcept { return !due_.empty(); }
  // Only where a message of the program's waits, and not just an answer that is in no hurry.
  void flush_messages() noexcept {
    if (std::exchange(messages_queued_, false)) flush_all();
  }
  [[nodiscard]] bool has_queued() const noexcept { return !unsent_.empty(); }
  [[nodiscard]] bool empty() const noexcept {
    return !has_queued() && stalled_.empty() && due_.empty();
  }
  // Whether it waits for room in shared memory, of which no descriptor tells.
  [[nodiscard]] bool waits_for_local() noexcept;

 private:
  struct Batch;
  // The last part of a send that a NIC takes from the program's buffer.
  struct LastFragment : uct_completion_t {
    Outbox* outbox = nullptr;
    Send* send = nullptr;
  };

  unsigned flush_each() noexcept;
  unsigned retry_some(bool moved) noexcept;
  void finish_departed(Peer& peer) noexcept;
  void on_packed(Send& send) noexcept;
  // As uct_ep_am_bcopy(), for the next part of the peer's first send.
  [[nodiscard]] ssize_t send_fragment_zcopy(Peer& peer) noexcept;
  std::size_t pack(Peer& peer, std::byte* start) noexcept;
  void pack_messages(Peer& peer, Writer& out) noexcept;
  void pack_header(Send& send, Writer& out) noexcept;
  [[nodiscard]] bool pack_fragment(Send& send, Writer& out, std::size_t room) noexcept;

  Ledger& ledger_;
  OpenSends& sends_;
  // A peer is on one of these at most.
  List<Peer, Unsent> unsent_;   // Something has been queued since its last flush.
  List<Peer, Unsent> stalled_;  // That flush has left something, or its bytes have yet to leave.
  List<Peer, Unsent> due_;      // The same, and it has its turn in this round of retries.
  std::deque<Ring<record::Control>> queues_;
  std::vector<Ring<record::Control>*> spare_queues_;
  Pool<LastFragment> last_fragments_;
  bool messages_queued_ = false;
};

}  // namespace roceway::protocol
