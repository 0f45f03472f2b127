// A requester's timers, and what their lengths follow: the round trip, and how often the oldest
// packet in flight has failed.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/timer_table.h"
#include "congestion/probe_timeout.h"
#include "congestion/round_trip.h"
#include "wire/packet.h"

namespace roceway::engine {

class RequesterTimers {
 public:
  // What the requester has in flight.
  enum class Awaiting : std::uint8_t { kNothing, kAcks, kResponses };
  // What the requester is to do once deadline() has passed.
  enum class Expiry : std::uint8_t { kResume, kRetry, kGiveUp };

  // `extended` says that the peer is an engine. `limit` is how long requests may go unanswered.
  RequesterTimers(bool extended, Duration limit) noexcept : limit_{limit}, extended_{extended} {}

  // When on_deadline() is due.
  [[nodiscard]] Instant deadline() const noexcept {
    return std::min(timers_.deadline(Timer::kRetransmit), timers_.deadline(Timer::kRnrWait));
  }
  // As deadline(), or earlier if the pacer lets a packet go before then.
  [[nodiscard]] Instant next_wakeup() const noexcept {
    return std::min(deadline(), timers_.deadline(Timer::kPacing));
  }
  [[nodiscard]] bool is_in_rnr_wait() const noexcept { return timers_.is_running(Timer::kRnrWait); }
  // Whether the oldest packet has failed so often that sending anything beside it would be waste.
  [[nodiscard]] bool is_stuck() const noexcept { return setbacks_ >= kManySetbacks; }

  // The requester is about to look for a packet to send.
  void on_poll(Instant now, bool idle) noexcept {
    if (idle) waiting_since_ = now;
    timers_.stop(Timer::kPacing);
  }
  void pace_until(Instant ready_at) noexcept { timers_.set(Timer::kPacing, ready_at); }
  void on_request_sent(Instant now, Awaiting awaiting) noexcept;
  void on_query_sent(Instant now, Awaiting awaiting) noexcept {
    if (deadline() == kNever) restart(now, awaiting);
  }

  // The peer has answered, though perhaps with nothing new.
  void on_answer() noexcept { unanswered_ = {}; }
  void on_round_trip(Duration sample) noexcept { round_trip_.on_sample(sample); }
  // The oldest packet has been acknowledged.
  void on_progress(Instant now, Awaiting awaiting) noexcept;
  // An engine's answer has shown packets to be lost, among them the `oldest` or not.
  void on_reported_loss(Instant now, bool oldest, Awaiting awaiting) noexcept;
  // A verbs peer's answer has shown the oldest packet to be lost. on_go_back() follows.
  void on_gap() noexcept { end_backoff_unless_stuck(); }
  void on_go_back() noexcept;
  void on_rnr_nak(Instant now, wire::Syndrome nak) noexcept;
  // The caller restarts the timer after it has acted, unless it gives up.
  [[nodiscard]] Expiry on_deadline(Instant now, Awaiting awaiting) noexcept;

  // Starts the retransmission timer afresh, or stops it if nothing is awaited. An RNR wait goes on
  // in its place.
  void restart(Instant now, Awaiting awaiting) noexcept;
  // Leaves no deadline().
  void stop() noexcept;

 private:
  // At most one of the first two runs.
  enum class Timer : std::uint8_t {
    kRetransmit,  // An answer is overdue, so the requester sends a query, or goes back.
    kRnrWait,     // The peer had no receive buffer, and no request goes until this expires.
    kPacing,      // Congestion control has held a packet back until then.
    kCount,
  };

  static constexpr std::uint8_t kManySetbacks = 3;

  [[nodiscard]] Duration timeout(Instant now, Awaiting awaiting) const noexcept;
  void count_setback() noexcept {
    setbacks_ = std::min<std::uint8_t>(setbacks_ + 1, kManySetbacks);
  }
  // A peer that reports a loss is there, but the path may not carry the oldest packet at all.
  void end_backoff_unless_stuck() noexcept {
    if (!is_stuck()) backoff_ = 0;
  }

  TimerTable<Timer> timers_;
  Instant restarted_{};
  Instant waiting_since_{};  // For news of the oldest packet.
  Duration unanswered_{};    // The sum of the timeouts since the peer's last answer.
  Duration limit_;
  congestion::RoundTrip round_trip_;
  congestion::ProbeTimeout probe_timeout_;
  std::uint8_t backoff_ = 0;   // Times that the timeout has doubled.
  std::uint8_t setbacks_ = 0;  // Times that the oldest packet was lost, up to kManySetbacks.
  bool extended_;
};

}  // namespace roceway::engine
