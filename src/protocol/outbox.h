// Packs what waits for a peer into active messages, with as many records in each as fit.
#pragma once

#include "protocol/monitor/monitor_messages.h"
#include "protocol/open_sends.h"
#include "protocol/shm/mailboxes.h"

namespace roceway::protocol {

// A send that needs no answer finishes when its last byte has left the transport and no sooner, as
// the program may then not call again for long.
class Outbox {
 public:
  Outbox(Peers& peers, OpenSends& sends, Completions& completions, Mailboxes& mailboxes,
         MonitorMessages& monitor_messages, SpareDescriptor& spare_descriptor,
         Counters& counters) noexcept
      : peers_{peers},
        sends_{sends},
        completions_{completions},
        mailboxes_{mailboxes},
        monitor_messages_{monitor_messages},
        spare_descriptor_{spare_descriptor},
        counters_{counters},
        own_name_{peers.own_address().name} {}

  // Sends a small eager message without queueing it. Returns false if it has to be queued.
  [[nodiscard]] bool try_short(Send& send) noexcept;

  // Whether the sends that are queued for `peer` fill an active message.
  [[nodiscard]] static bool is_full(const Peer& peer) noexcept {
    return sizeof(Name) + peer.output.header_bytes() >= peer.endpoints().max_message;
  }

  // The add_ functions only queue. What is queued goes at the next flush.
  void add_header(Send& send) noexcept;
  void add_pipelined(Send& send) noexcept;
  void add_control(Peer& peer, const record::Control& control);
  void add_rma(Peer& peer) noexcept {
    peer.output.add_rma();
    unsent_.push_back(peer);
  }

  // Sends what the transport takes, and leaves the rest for retry(). With `only_full`, it sends
  // only full active messages. Like the two calls below, it returns the number of active messages
  // sent.
  unsigned flush(Peer& peer, bool only_full = false) noexcept;
  unsigned flush_all() noexcept { return unsent_.empty() ? 0 : flush_each(); }
  // Flushes a few of the stalled peers: there may be thousands, and a poll must stay short. If the
  // transport has `moved`, every stalled peer is due for another turn.
  unsigned retry(bool moved) noexcept {
    return stalled_.empty() && due_.empty() ? 0 : retry_some(moved);
  }
  // Flushes all peers if a message of the program's is queued. An answer alone can wait.
  void flush_messages() noexcept {
    if (std::exchange(messages_queued_, false)) flush_all();
  }
  // Unlinks all sends from the peers' queues. The worker's copies are on those queues, and their
  // pool is destroyed before the peers.
  void abandon_sends() noexcept;

  // Whether some stalled peers are still due for their turn in retry().
  [[nodiscard]] bool needs_polling() const noexcept { return !due_.empty(); }
  [[nodiscard]] bool has_queued() const noexcept { return !unsent_.empty(); }
  [[nodiscard]] bool empty() const noexcept {
    return !has_queued() && stalled_.empty() && due_.empty();
  }
  // Whether output waits for room in shared memory. No descriptor tells when there is room.
  [[nodiscard]] bool waits_for_local() noexcept;

 private:
  struct Batch;
  // The completion of the last fragment of a send that a NIC takes from the program's buffer.
  struct LastFragment : uct_completion_t {
    Outbox* outbox = nullptr;
    Send* send = nullptr;
  };

  unsigned flush_each() noexcept;
  unsigned retry_some(bool moved) noexcept;
  void finish_departed(Peer& peer) noexcept;
  void on_packed(Send& send) noexcept;
  // Sends the next fragment of the peer's first send. Its result is as that of uct_ep_am_bcopy().
  [[nodiscard]] ssize_t send_fragment_zcopy(Peer& peer) noexcept;
  std::size_t pack(Peer& peer, std::byte* start) noexcept;
  void pack_messages(Peer& peer, Writer& out) noexcept;
  void pack_header(Send& send, Writer& out) noexcept;
  // Returns whether the fragment was the send's last.
  [[nodiscard]] bool pack_fragment(Send& send, Writer& out, std::size_t room) noexcept;

  Peers& peers_;
  OpenSends& sends_;
  Completions& completions_;
  Mailboxes& mailboxes_;
  MonitorMessages& monitor_messages_;
  SpareDescriptor& spare_descriptor_;
  Counters& counters_;
  const Name own_name_;
  // A peer is on at most one of these three lists.
  List<Peer, Unsent> unsent_;   // Output has been queued since the peer's last flush.
  List<Peer, Unsent> stalled_;  // The last flush left output, or its bytes have yet to leave.
  List<Peer, Unsent> due_;      // Stalled, and due for a turn in this round of retries.
  ControlQueues control_queues_;
  Pool<LastFragment> last_fragments_;
  bool messages_queued_ = false;
};

}  // namespace roceway::protocol
