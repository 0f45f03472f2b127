// The sending half of an RC queue pair. It does no I/O, and `now` never goes backwards.
#pragma once

#include <cstdint>

#include "base/containers/ring.h"
#include "base/counters/counters.h"
#include "congestion/flow.h"
#include "device/device.h"
#include "device/engine/rc/attributes.h"
#include "device/engine/rc/incoming.h"
#include "device/engine/rc/requester/ack_requests.h"
#include "device/engine/rc/requester/go_back_n.h"
#include "device/engine/rc/requester/read_window.h"
#include "device/engine/rc/requester/requester_timers.h"
#include "device/engine/rc/requester/scoreboard.h"
#include "device/engine/rc/requester/send_queue.h"
#include "device/engine/rc/requester/send_window.h"
#include "device/engine/udp/loans.h"
#include "wire/ack_extension.h"
#include "wire/packet.h"

namespace roceway::engine {

// Decides which packet of its SendQueue goes next, and tells its parts what each answer means. It
// repairs loss by selective repeat opposite an engine, and by go-back-N opposite a verbs peer.
class Requester {
 public:
  // What a requester borrows from its engine.
  struct Resources {
    const KeyTable& keys;
    Ring<device::Completion>& completions;
    SlotPool& slots;
    Counters& counters;
    CongestionControl congestion;
    Duration wall_offset;  // As Clock::wall_offset().
  };

  Requester(const Resources& resources, const QueuePairAttributes& attributes, Psn first,
            const device::RcParameters& parameters);
  Requester(const Requester&) = delete;
  Requester& operator=(const Requester&) = delete;

  [[nodiscard]] std::size_t posted() const noexcept { return queue_.size(); }
  // The sends of which some packet has never gone.
  [[nodiscard]] std::size_t unsent() const noexcept { return queue_.unsent(); }
  [[nodiscard]] bool competes() const noexcept {
    return outbound_.competes() || inbound_.competes();
  }
  void post(const device::SendRequest& request, bool is_message = false);
  // Asks for an acknowledgement of what is posted, unless one is on its way.
  void request_ack() noexcept { acks_.want_all(queue_, extended_); }

  // `extension` is null opposite a verbs peer.
  void on_ack(Instant now, Stamp arrived, const wire::Packet& ack,
              const wire::AckExtension* extension) noexcept;
  void on_carried_ack(Instant now, Stamp arrived, const wire::CarriedAck& ack) noexcept;
  // Takes a read response or an atomic acknowledgement.
  void on_response(Instant now, Stamp arrived, const wire::Packet& response) noexcept;
  // The next responses to the oldest read. on_run() says how many of them have been put in place.
  [[nodiscard]] Run expected_run() const noexcept;
  void on_run(Instant now, std::uint32_t count) noexcept;
  void on_timeout(Instant now) noexcept;

  // The next packet that the windows allow, or a run of at most `longest`. Its payload is borrowed
  // from the request, or, if it is small, valid until the next call.
  [[nodiscard]] bool poll_packet(Instant now, wire::Packet& packet, std::uint32_t longest) noexcept;
  // Whether some packet has yet to go, now or later.
  [[nodiscard]] bool has_more() const noexcept {
    return queue_.next() != queue_.end() || scoreboard_.has_lost();
  }
  // Where the pages of the packet last polled may be lent, if anywhere, and its end in that stream.
  [[nodiscard]] Loans* loans() noexcept { return extended_ && !repeating_ ? &loans_ : nullptr; }
  [[nodiscard]] std::uint64_t position() const noexcept { return queue_.next(); }
  // Whether every response has come that was asked for.
  [[nodiscard]] bool has_read_all() const noexcept { return reads_.empty(); }
  // When on_timeout() is due.
  [[nodiscard]] Instant deadline() const noexcept { return timers_.deadline(); }
  // When on_timeout() is due, or the pacer lets go of what the last poll_packet() held back.
  [[nodiscard]] Instant next_wakeup() const noexcept { return timers_.next_wakeup(); }

  // The congestion control of what this end sends, and of what it reads from an engine.
  [[nodiscard]] congestion::Flow& outbound() noexcept { return outbound_; }
  [[nodiscard]] congestion::Flow& inbound() noexcept { return inbound_; }

  // Completes the oldest request with `status`, and the others, and all later ones, as flushed.
  void fail(device::CompletionStatus status) noexcept;
  [[nodiscard]] bool failed() const noexcept { return queue_.failed(); }

 private:
  using Work = SendQueue::Work;
  using Awaiting = RequesterTimers::Awaiting;

  // Sending. Each next_*() returns whether it has made a packet.
  [[nodiscard]] bool next_request(Instant now, wire::Packet& packet, PacketNumber longest) noexcept;
  [[nodiscard]] bool next_data(Instant now, const Work& work, wire::Packet& packet,
                               PacketNumber longest) noexcept;
  [[nodiscard]] bool next_fetch(Instant now, const Work& work, wire::Packet& packet) noexcept;
  [[gnu::cold]] [[nodiscard]] bool next_repair(Instant now, wire::Packet& packet) noexcept;
  // How many of the next packets may go as a run, where the send window has `room`.
  [[nodiscard]] PacketNumber run_length(const Work& work, std::uint64_t room) const noexcept;
  // Whether the packet of a send or write that was just made should ask for an acknowledgement,
  // lest the sender stall. `earlier` requests are in flight before its own.
  [[nodiscard]] bool is_time_to_ask(std::size_t earlier) const noexcept;
  // Whether congestion control lets `count` packets of `work` go, or be asked for.
  [[nodiscard]] bool admit(Instant now, const Work& work, PacketNumber first,
                           PacketNumber count) noexcept;
  void make_request(Instant now, const Work& work, PacketNumber first, PacketNumber count,
                    wire::Packet& packet) noexcept;
  void make_query(wire::Packet& packet) noexcept;

  // Selective repeat.
  void on_report(Instant now, Stamp arrived, PacketNumber end, wire::Syndrome syndrome,
                 const wire::AckExtension& report) noexcept;
  void on_engine_response(Instant now, Stamp arrived, PacketNumber number,
                          const wire::Packet& response) noexcept;
  // Takes a sample of the round trip from the answer to the packet `number`.
  void measure(Instant now, Stamp arrived, PacketNumber number, wire::AckDelay delay) noexcept;
  // Acts on what the scoreboard has just learnt.
  void retire_acked(Instant now, const Scoreboard::Losses& losses) noexcept;

  // Go-back-N. acknowledge() takes the sends and writes before `end` as delivered. It returns false
  // if it had to stop at a read or an atomic, whose response is then missing.
  bool acknowledge(Instant now, PacketNumber end, bool timed) noexcept;
  [[gnu::cold]] void on_gap() noexcept;
  void go_back() noexcept;

  // Both protocols. place() copies a response's data, and returns false if it does not fit `work`.
  [[nodiscard]] bool place(const Work& work, PacketNumber number,
                           const wire::Packet& response) noexcept;
  // `unacked` lies in the oldest request, or is its end.
  void advance(Instant now, PacketNumber unacked) noexcept;
  [[gnu::cold]] void on_nak(Instant now, wire::Syndrome syndrome) noexcept;
  void rewind() noexcept;
  [[nodiscard]] std::uint32_t packets_allowed() const noexcept {
    return timers_.is_stuck() ? 1 : go_back_n_.window();
  }
  [[nodiscard]] Awaiting awaiting() const noexcept {
    if (queue_.in_flight() == 0) return Awaiting::kNothing;
    return reads_.empty() ? Awaiting::kAcks : Awaiting::kResponses;
  }

  Counters& counters_;
  Qpn remote_;
  std::uint32_t mtu_;
  bool extended_;  // The peer is an engine.
  SendQueue queue_;
  SendWindow window_;
  ReadWindow reads_;
  AckRequests acks_;
  RequesterTimers timers_;
  congestion::Flow outbound_;
  congestion::Flow inbound_;
  GoBackN go_back_n_;
  // The rest is used only opposite an engine.
  Scoreboard scoreboard_;
  Loans loans_;
  bool repeating_ = false;  // The packet last polled was a repair or a query.
  Instant measured_{};      // The arrival that gave the last sample of the round trip.
  wire::AckExtension::Encoded query_{};
};

}  // namespace roceway::engine
