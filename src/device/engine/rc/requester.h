// The sending half of an RC queue pair. It does no I/O, and `now` never goes backwards.
#pragma once

#include <cstdint>

#include "base/containers/ring.h"
#include "congestion/flow.h"
#include "congestion/least_delay.h"
#include "congestion/loss_window.h"
#include "congestion/probe_timeout.h"
#include "congestion/round_trip.h"
#include "device/device.h"
#include "device/engine/context.h"
#include "device/engine/rc/room.h"
#include "device/engine/rc/scoreboard.h"
#include "wire/ack_extension.h"
#include "wire/packet.h"

namespace roceway::engine {

// Repairs loss packet by packet opposite an engine, and by go-back-N opposite a verbs peer. Packets
// are numbered in 64 bits, of which the PSN is the low 24.
class Requester {
 public:
  Requester(Context& context, const QueuePairAttributes& attributes, Psn first,
            const device::RcParameters& parameters);
  Requester(const Requester&) = delete;
  Requester& operator=(const Requester&) = delete;

  [[nodiscard]] std::size_t posted() const noexcept { return queue_.size(); }
  // The sends of which a packet has never gone.
  [[nodiscard]] std::size_t unsent() const noexcept { return unsent_; }
  [[nodiscard]] bool competes() const noexcept {
    return outbound_.competes() || inbound_.competes();
  }
  void post(const device::SendRequest& request, bool is_message = false);
  // Asks for an acknowledgement of what is posted, unless one is on its way.
  void request_ack() noexcept;

  // `extension` is null opposite a verbs peer.
  void on_ack(Instant now, Stamp arrived, const wire::Packet& ack,
              const wire::AckExtension* extension) noexcept;
  void on_carried_ack(Instant now, Stamp arrived, const wire::CarriedAck& ack) noexcept;
  // A read response or an atomic acknowledgement.
  void on_response(Instant now, Stamp arrived, const wire::Packet& response) noexcept;
  // The next responses to the oldest read. on_run() says how many are in place.
  [[nodiscard]] Run expected_run() const noexcept;
  void on_run(Instant now, std::uint32_t count) noexcept;
  void on_timeout(Instant now) noexcept;

  // The next packet that the windows allow, or a run of at most `longest`. Its payload is borrowed
  // from the request, or, if it is small, valid until the next call.
  [[nodiscard]] bool poll_packet(Instant now, wire::Packet& packet, std::uint32_t longest) noexcept;
  // Whether some packet has yet to go, now or later.
  [[nodiscard]] bool has_more() const noexcept { return next_ != end_ || scoreboard_.has_lost(); }
  // Where that packet's pages may be lent, if anywhere, and its end in the stream.
  [[nodiscard]] Loans* loans() noexcept {
    return attributes_.extended && !repeating_ ? &loans_ : nullptr;
  }
  [[nodiscard]] std::uint64_t position() const noexcept { return next_; }
  // Whether every response has come that was asked for before that packet.
  [[nodiscard]] bool has_read_all() const noexcept { return fetch_ends_.empty(); }
  // When on_timeout() is due.
  [[nodiscard]] Instant deadline() const noexcept { return deadline_; }
  // When the pacer lets go of the packet that the last poll_packet() held back.
  [[nodiscard]] Instant resume_at() const noexcept { return resume_at_; }

  // What this end sends, and what it reads from an engine.
  [[nodiscard]] congestion::Flow& outbound() noexcept { return outbound_; }
  [[nodiscard]] congestion::Flow& inbound() noexcept { return inbound_; }

  // Completes the oldest request with `outcome`, and the others, and all later ones, as flushed.
  void fail(device::CompletionStatus outcome) noexcept;
  [[nodiscard]] bool failed() const noexcept { return failed_; }

 private:
  using Number = Scoreboard::Number;

  // After so many failures of one packet, more of the same would only be waste.
  static constexpr std::uint8_t kManySetbacks = 3;

  struct Work {
    device::SendRequest request;
    device::CompletionStatus fault =
        device::CompletionStatus::kOk;  // Reported when the request is the oldest.
    bool is_message = false;
    Number first = 0;
    Number end = 0;
    std::uint64_t charge_before = 0;  // Of all sends and writes ever posted before this one.
    Instant sent{};                   // Go-back-N: when its last packet went, if just once.

    [[nodiscard]] bool fetches() const noexcept { return request.kind >= device::WorkKind::kRead; }
  };

  [[nodiscard]] bool next_request(Instant now, wire::Packet& packet, Number longest) noexcept;
  [[nodiscard]] bool next_data(Instant now, const Work& work, wire::Packet& packet,
                               Number longest) noexcept;
  // How many packets from `next_` on may go as a run, where the window has `room`.
  [[nodiscard]] Number run_length(const Work& work, std::uint64_t room) const noexcept;
  // The window towards a socket that has `room`.
  [[nodiscard]] std::uint32_t window_for(std::uint32_t room) const noexcept {
    return std::max(room, in_transit_);
  }
  [[nodiscard]] bool next_fetch(Instant now, const Work& work, wire::Packet& packet) noexcept;
  [[gnu::cold]] [[nodiscard]] bool next_repair(Instant now, wire::Packet& packet) noexcept;
  // Whether the packet of a send or write that was just made should ask for an acknowledgement,
  // lest the sender stall. `charged` is charge_up_to() the next, and `in_flight` its part that is
  // not acknowledged.
  [[nodiscard]] bool is_time_to_ask(std::uint64_t charged, std::uint64_t in_flight) const noexcept;
  void time_request(Instant now) noexcept;
  // Whether congestion control lets `count` packets of `work` go, or be asked for.
  [[nodiscard]] bool admit(Instant now, const Work& work, Number first, Number count) noexcept;
  void make_request(Instant now, const Work& work, Number first, Number count,
                    wire::Packet& packet) noexcept;
  void make_query(wire::Packet& packet) noexcept;
  // The most responses to ask an engine for in one request.
  [[nodiscard]] Number piece() const noexcept;
  [[nodiscard]] const Work& work_of(Number packet) const noexcept;
  [[nodiscard]] std::size_t size_of(const Work& work, Number first, Number count) const noexcept;
  [[nodiscard]] device::CompletionStatus check(const device::SendRequest& request) const noexcept;
  [[nodiscard]] MutableBytes part(const Work& work, Number packet) const noexcept;
  [[nodiscard]] std::uint64_t charge_up_to(std::size_t index, Number packet) const noexcept;
  [[nodiscard]] Number number_of(Psn psn) const noexcept {
    return unacked_ + static_cast<Number>(std::int64_t{psn.since(Psn{unacked_})});
  }

  // What comes in, and the timer: see requester_answers.cc.
  // Copies a response's data to its place. Returns false if it does not fit the request.
  [[nodiscard]] bool place(const Work& work, Number number, const wire::Packet& response) noexcept;
  void on_report(Instant now, Stamp arrived, Number end, wire::Syndrome syndrome,
                 const wire::AckExtension& report) noexcept;
  void on_engine_response(Instant now, Stamp arrived, Number number,
                          const wire::Packet& response) noexcept;
  void measure(Instant now, Stamp arrived, Number number, wire::Hold hold) noexcept;
  void settle(Instant now, const Scoreboard::Losses& losses) noexcept;
  // Go-back-N: takes the sends and writes before `end` as delivered. Returns false if it had to
  // stop at a read or an atomic, whose response is then missing.
  bool acknowledge(Instant now, Number end, bool timed) noexcept;
  void advance(Instant now, Number unacked) noexcept;
  void complete_oldest(device::CompletionStatus outcome);
  void restart_timer(Instant now) noexcept;
  [[nodiscard]] Duration timeout(Instant now) const noexcept;
  [[nodiscard]] std::uint32_t packets_allowed() const noexcept;
  [[gnu::cold]] void on_nak(Instant now, wire::Syndrome syndrome) noexcept;
  [[gnu::cold]] void on_loss() noexcept;
  void go_back() noexcept;
  void rewind() noexcept;

  Context& context_;
  QueuePairAttributes attributes_;
  std::uint8_t max_reads_;
  std::uint32_t window_;  // As much of the peer's as slow start allows.
  Duration patience_;

  Ring<Work> queue_;
  std::size_t cursor_ = 0;  // The index of the request that `next_` lies in.
  // unacked_ <= next_ <= highest_ <= end_.
  Number unacked_;  // Every packet before this one is acknowledged.
  Number next_;     // Next to send.
  Number highest_;  // No packet from this one on was ever sent.
  Number end_;      // The first of the next request to be posted.
  std::uint64_t charge_posted_ = 0;
  std::size_t unsent_ = 0;

  Ring<Number> fetch_ends_;           // Of the reads and atomics in flight.
  std::uint32_t reserved_reads_ = 0;  // Of our window, for their responses.
  Number last_early_response_ = 0;    // That has overtaken one which may still be on its way.

  Scoreboard scoreboard_;               // Opposite an engine.
  congestion::LossWindow loss_window_;  // Opposite a verbs peer.
  Loans loans_{context_.slots};
  bool repeating_ = false;  // The last packet was a repair or a query.
  congestion::Flow outbound_;
  congestion::Flow inbound_;
  Instant resume_at_ = kNever;
  Instant measured_{};  // The arrival that gave the last sample.
  congestion::RoundTrip round_trip_;
  congestion::LeastDelay least_delay_;
  std::uint32_t in_transit_ = 0;  // What the path itself can hold, by charge().
  // An acknowledgement of the packets before this one has been asked for, or has come.
  Number asked_up_to_;
  std::uint64_t charge_asked_up_to_ = 0;
  Number ack_wanted_up_to_ = 0;

  Instant deadline_ = kNever;
  Instant timer_started_{};
  Instant waiting_since_{};  // For news of the packet `unacked_`.
  congestion::ProbeTimeout probe_timeout_;
  Duration unanswered_{};
  std::uint8_t backoff_ = 0;
  std::uint8_t setbacks_ = 0;  // Times that the packet `unacked_` was lost, up to a limit.
  bool recovering_ = false;    // Went back for a loss, and has had no news of the packet since.
  bool waiting_rnr_ = false;   // Until `deadline_`.
  bool window_full_ = false;
  bool query_wanted_ = false;
  bool repair_unconfirmed_ = false;  // Nothing has followed that would show it to be lost again.
  bool failed_ = false;
  bool message_failed_ = false;
  wire::AckExtension::Encoded query_{};
};

}  // namespace roceway::engine
