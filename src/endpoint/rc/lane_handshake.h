// Where the handshake of one lane stands: its retries, its timer, and what the two ends tell each
// other at a close.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/timer_table.h"
#include "endpoint/control.h"

namespace roceway::endpoint {

// Handshake owns this state. Lane::abort() is the only other writer.
class LaneHandshake {
 public:
  using Reason = ControlMessage::Reason;

  // At most one of the timers runs at a time.
  enum class Timer : std::uint8_t {
    kRetry,         // Repeats the request, the accept or the close that the peer has not answered.
    kVerification,  // Gives up on the read that verifies a new queue pair's flows.
    kDrain,         // Destroys an aborted queue pair, once its NIC has had time to stop.
    kCount,
  };

  [[nodiscard]] const TimerTable<Timer>& timers() const noexcept { return timers_; }
  void stop_timers() noexcept { timers_ = {}; }
  void start_timer(Timer timer, Instant due) noexcept {
    stop_timers();
    timers_.set(timer, due);
  }

  // Whether no ping has proven the lane's flows, so that a read must do so before the lane is used.
  [[nodiscard]] bool needs_verification() const noexcept { return needs_verification_; }
  void require_verification() noexcept { needs_verification_ = true; }

  // The lane has entered a state with a message of its own, which has not been sent yet.
  void on_new_step() noexcept { attempts_ = 0; }
  // The step's message is being sent. The wait for its answer starts at `first_wait`, and doubles
  // with each attempt.
  void on_attempt(Instant now, Duration first_wait) noexcept {
    start_timer(Timer::kRetry, now + std::min(first_wait * (1 << attempts_), kLongestRetry));
    attempts_ = std::min<std::uint8_t>(attempts_ + 1, kMostDoublings);
  }
  // Whether the step's message has been repeated at most once.
  [[nodiscard]] bool is_young() const noexcept { return attempts_ <= 2; }
  // Whether the step's message has gone unanswered so often that the wait no longer grows.
  [[nodiscard]] bool is_overdue() const noexcept { return attempts_ == kMostDoublings; }

  // The queue pair was told to stop, and is to be destroyed at `drain_at`.
  void on_aborted(Instant drain_at, Reason reason, device::CompletionStatus cause) noexcept {
    cause_ = cause;
    reason_ = reason;
    start_timer(Timer::kDrain, drain_at);
  }
  // Makes this end's report say that the aborted lane's path has failed with `cause`.
  void blame_path(device::CompletionStatus cause) noexcept { cause_ = cause; }
  // The peer is told cause() and reason() with this end's report.
  [[nodiscard]] device::CompletionStatus cause() const noexcept { return cause_; }
  [[nodiscard]] Reason reason() const noexcept { return reason_; }

  void on_peer_report(Report report) noexcept { peer_report_ = report; }
  [[nodiscard]] const std::optional<Report>& peer_report() const noexcept { return peer_report_; }

 private:
  static constexpr Duration kLongestRetry = 400ms;
  static constexpr std::uint8_t kMostDoublings = 5;

  TimerTable<Timer> timers_;
  std::optional<Report> peer_report_;
  device::CompletionStatus cause_ = device::CompletionStatus::kOk;
  Reason reason_ = Reason::kOutdated;
  std::uint8_t attempts_ = 0;
  bool needs_verification_ = false;
};

}  // namespace roceway::endpoint
