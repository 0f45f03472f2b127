// The sending half of a stream: reliable, ordered messages over datagrams. The sender does no I/O
// and knows no path, so what is lost on one path may be repeated on another.
#pragma once

#include <cstdint>

#include "base/containers/ring.h"
#include "base/counters/counters.h"
#include "congestion/loss_window.h"
#include "congestion/probe_timeout.h"
#include "congestion/round_trip.h"
#include "endpoint/ud/datagram.h"

namespace roceway::endpoint {

// How far a message may be ahead of the next that is to be delivered.
inline constexpr std::uint32_t kStreamDepth = 64;
// The largest credit is fewer datagrams than an acknowledgement can tell of, and one batch of an
// engine's on plain Ethernet.
inline constexpr std::uint8_t kMostCredit = 45;
// The credit with which a sender starts. A lone datagram then never has to ask for its
// acknowledgement.
inline constexpr std::uint8_t kLeastCredit = 2;

class StreamSender {
 public:
  // What is kept of the stream while its connection is inactive.
  struct IdleState {
    congestion::RoundTrip round_trip;
    congestion::ProbeTimeout probe_timeout;
    std::uint32_t next_datagram = kFirstNumber;
  };

  StreamSender(IdleState& idle_state, Counters& counters) noexcept
      : idle_state_{idle_state}, counters_{counters} {}

  [[nodiscard]] bool idle() const noexcept { return messages_.empty(); }
  // The stream takes little more than it may send, so that the rest can still move to an RC queue
  // pair.
  [[nodiscard]] bool has_room() const noexcept {
    return messages_.size() < kStreamDepth && (unsent() == 0 || unsent_bytes_ < credit_ * room_);
  }
  // The messages of which a fragment has never been sent.
  [[nodiscard]] std::size_t unsent() const noexcept {
    return messages_.size() - (unsent_message_ - first_message_);
  }
  // Whether the next fragment is likely to be a retransmission.
  [[nodiscard]] bool has_lost() const noexcept { return !lost_.empty(); }
  // Messages have consecutive numbers until the stream is idle again. The stream borrows `data`.
  void post(std::uint32_t number, Bytes data);
  // Asks for an acknowledgement without delay.
  void request_ack() noexcept { ack_requested_ = !idle() && urgency_ != Urgency::kAskedAtTail; }
  // Another path is to be used, on which earlier silence says nothing.
  void on_new_path() noexcept;

  // Fills in the number and a fragment of at most `room` bytes, if a datagram is due.
  [[nodiscard]] bool poll_datagram(Instant now, std::size_t room, Datagram& datagram);
  // The caller follows with on_delivered(), for the acknowledgement's count of messages.
  void on_ack(Instant now, const Acknowledgement& ack);
  // The peer has had all messages before `count`, which is not beyond those that were posted.
  void on_delivered(std::uint32_t count) noexcept;
  // When poll_datagram() has a tail-loss probe to send.
  [[nodiscard]] Instant deadline() const noexcept;

 private:
  // Whether the latest datagram asked for an acknowledgement at once.
  enum class Urgency : std::uint8_t {
    kNone,
    kAsked,
    kAskedAtTail,  // No data waits behind that datagram, so asking again would add nothing.
  };

  struct Range {
    std::uint32_t message = 0;
    std::uint16_t offset = 0;
    std::uint16_t size = 0;  // 0 for a tail-loss probe, which has no data.
  };
  struct Sent {
    Range range;
    // kNever for a tail-loss probe that was repeated, as its answer times nothing.
    Instant time;
    bool open = false;  // Neither acknowledged nor taken for lost.
  };

  [[nodiscard]] bool next_range(std::size_t room, Range& range) noexcept;
  void close(Sent& sent) noexcept;
  void on_loss(Instant now, Sent& sent, std::uint32_t number, std::uint32_t delivered);
  void on_congestion(std::uint32_t number) noexcept;

  IdleState& idle_state_;
  Counters& counters_;
  Ring<Bytes> messages_;
  std::uint32_t first_message_ = 0;
  std::size_t unsent_bytes_ = 0;
  std::size_t room_ = 0;              // The room for a fragment in the last datagram.
  std::uint32_t unsent_message_ = 0;  // With the offset, the first byte that was never sent.
  std::uint16_t unsent_offset_ = 0;

  Ring<Sent> sent_;  // The last entry has the number before IdleState::next_datagram.
  Ring<Range> lost_;
  std::uint32_t in_flight_ = 0;
  congestion::LossWindow window_{2, 1};
  std::uint32_t recovery_start_ = idle_state_.next_datagram;  // Earlier losses are no news.
  std::uint8_t credit_ = kLeastCredit;
  Instant last_sent_{};
  std::uint8_t timeouts_ = 0;
  bool ack_requested_ = false;
  Urgency urgency_ = Urgency::kNone;
};

}  // namespace roceway::endpoint
