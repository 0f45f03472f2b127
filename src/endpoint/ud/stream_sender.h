// The sending half of a stream: reliable, ordered messages over datagrams. It does no I/O and knows
// no path, so what is lost on one may be repeated on another.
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
// Fewer than an acknowledgement can tell of, and one batch of an engine's on plain Ethernet.
inline constexpr std::uint8_t kMostCredit = 45;
// What a sender starts with. A lone datagram then never has to ask for its acknowledgement.
inline constexpr std::uint8_t kLeastCredit = 2;

class StreamSender {
 public:
  // What outlasts it.
  struct IdleState {
    congestion::RoundTrip round_trip;
    congestion::ProbeTimeout probe_timeout;
    std::uint32_t next_datagram = kFirstNumber;
  };

  StreamSender(IdleState& idle_state, Counters& counters) noexcept
      : idle_state_{idle_state}, counters_{counters} {}

  [[nodiscard]] bool idle() const noexcept { return messages_.empty(); }
  // It takes little more than it may send, so that the rest can still move to an RC queue pair.
  [[nodiscard]] bool has_room() const noexcept {
    return messages_.size() < kStreamDepth && (unsent() == 0 || unsent_bytes_ < credit_ * room_);
  }
  // The messages of which a piece has never been sent.
  [[nodiscard]] std::size_t unsent() const noexcept {
    return messages_.size() - (unsent_message_ - first_message_);
  }
  // Whether the next piece is likely to be one that is sent again.
  [[nodiscard]] bool has_lost() const noexcept { return !lost_.empty(); }
  // Until it is idle again, each has the number after the last. It borrows `data`.
  void post(std::uint32_t number, Bytes data);
  // Asks for an acknowledgement without delay.
  void request_ack() noexcept { ack_requested_ = !idle() && !last_was_urgent_; }
  // Another path is to be used, on which earlier silence says nothing.
  void on_new_path() noexcept;

  // Fills in the number and a piece of at most `room` bytes, if something is to go.
  [[nodiscard]] bool poll_datagram(Instant now, std::size_t room, Datagram& datagram);
  // on_delivered() is to follow, with its count of messages.
  void on_ack(Instant now, const Acknowledgement& ack);
  // The peer has had all messages before `count`, which is not beyond those that were posted.
  void on_delivered(std::uint32_t count) noexcept;
  // When poll_datagram() has a question to ask.
  [[nodiscard]] Instant deadline() const noexcept;

 private:
  struct Range {
    std::uint32_t message = 0;
    std::uint16_t offset = 0;
    std::uint16_t size = 0;  // A question has none.
  };
  struct Sent {
    Range range;
    Instant time;       // kNever for a question that was repeated, as its answer times nothing.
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
  std::size_t room_ = 0;              // Of the last datagram.
  std::uint32_t unsent_message_ = 0;  // Where the first that was never sent starts.
  std::uint16_t unsent_offset_ = 0;

  Ring<Sent> sent_;  // The last has the number before IdleState::next_datagram.
  Ring<Range> lost_;
  std::uint32_t in_flight_ = 0;
  congestion::LossWindow window_{2, 1};
  std::uint32_t recovery_start_ =
      idle_state_.next_datagram;  // A loss before it is of the same event.
  std::uint8_t credit_ = kLeastCredit;
  Instant last_sent_{};
  std::uint8_t timeouts_ = 0;
  bool ack_requested_ = false;
  bool asked_ = false;            // The latest datagram was urgent.
  bool last_was_urgent_ = false;  // And nothing is left to follow it.
};

}  // namespace roceway::endpoint
