// A connection while it is in use. The active state hands each event to the part that it
// concerns, and then lets all parts catch up in advance().
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/timer_table.h"
#include "endpoint/liveness/keepalive.h"
#include "endpoint/liveness/stall_detector.h"
#include "endpoint/local/parts.h"
#include "endpoint/path/path_sharing.h"

namespace roceway::endpoint {

class ActiveState : public Link<PendingCompletions>, public Link<PendingFailure> {
 public:
  ActiveState(Connection& connection, const TransportParts& parts, IdleState& idle_state);
  ~ActiveState();

  [[nodiscard]] Connection& connection() const noexcept { return connection_; }
  [[nodiscard]] SendQueue& send_queue() noexcept { return send_queue_; }
  [[nodiscard]] Fault fault() const noexcept { return fault_; }
  [[nodiscard]] const std::string& failure() const noexcept { return failure_; }
  [[nodiscard]] bool failed() const noexcept { return state_ == State::kFailed; }
  // Whether the UD stream has a path.
  [[nodiscard]] bool has_path() const noexcept { return ud_sender_.path() != nullptr; }

  // Starts to look for a path, unless one is known.
  void start();
  // Connection describes the calls from here to request_ack().
  void check() noexcept;
  void on_goodbye() noexcept;
  [[nodiscard]] std::vector<Callback> cancel(const void* owner) noexcept;
  [[nodiscard]] bool is_stopping() const noexcept { return lanes_.set().any_stopping(); }
  void request_ack() noexcept;
  // A message of `size` bytes was added to the send queue, and has been written.
  void send_added(std::size_t size) noexcept {
    if (!send_queue_.start_added() || idle_ticks_ != 0) [[unlikely]] {
      on_submitted(size);
    }
  }
  // An operation on `size` bytes was submitted to the send queue.
  void on_submitted(std::size_t size) noexcept;
  void on_flush() noexcept;
  [[gnu::cold]] void fail(Fault fault, std::string_view detail = {},
                          device::CompletionStatus cause = device::CompletionStatus::kOk) noexcept;

  // The transport reports what has come over UD.
  void on_control(const ControlMessage& message, const Origin& origin);
  // The last datagram of a batch must be followed by advance().
  void on_datagram(const Datagram& datagram, MutableBytes bytes, const Origin& origin);
  // Whether a datagram may come from `origin`, whose port is not the peer's own.
  [[nodiscard]] bool admits(const Origin& origin);
  // Returns the flow on which to answer.
  [[nodiscard]] std::uint8_t on_ping(Instant now, const ControlMessage& ping, const Origin& origin);

  // The transport reports the completions of lanes. With `pieces`, only the header of `message` is
  // in its place.
  void on_received(Lane& lane, MutableBytes message, Scattered* pieces = nullptr) noexcept;
  void on_completion(Operation& operation, device::CompletionStatus status) noexcept;
  void on_acknowledged(Lane& lane, std::uint32_t messages) noexcept;
  // The read that verifies a new queue pair has ended.
  [[gnu::cold]] void on_verification_ended(Lane& lane, device::CompletionStatus status) noexcept;
  [[gnu::cold]] void on_error(Lane& lane, device::CompletionStatus status) noexcept;
  void on_drained(Lane& lane) noexcept;

  // Another connection has taken a permit of this one, whose lanes are closing.
  void on_evicted(Instant now) noexcept;
  // Does all that the last event has made possible, and sets the timer.
  void advance(Instant now) noexcept;
  // Calls back for the operations that have ended.
  void retire() noexcept;
  // Returns false if the active state is not needed any more.
  [[nodiscard]] bool on_timer(Instant now, Instant due);

 private:
  enum class State : std::uint8_t {
    kPassive,  // Only the peer has used this active state, so no path is looked for.
    kStarted,
    kFailed,
  };
  enum class Timer : std::uint8_t {
    kTick,    // Looks for stalls. It runs from an event until the connection has been idle for
              // kIdleTicks.
    kWakeup,  // The entry in the transport's timer queue, for the earliest deadline of all parts.
    kCount,
  };

  // This many ticks are a second. A connection on UD that is quiet for that long gives up its
  // active state, and with it the operations that were counted towards a burst.
  static constexpr std::uint8_t kIdleTicks = 10;

  // Returns false if `introduction` is malformed.
  [[nodiscard]] bool on_introduction(Instant now, Bytes introduction);
  void on_numbered(Instant now, const Datagram& datagram, MutableBytes bytes, const Origin& origin,
                   Path& path);
  // Drops a message that is malformed or out of order, or has come after the failure.
  [[gnu::cold]] void on_unexpected(Lane& lane, MutableBytes message) noexcept;
  // Counts the next message in order, from UD or a lane, and hands it on by its kind.
  void consume(MutableBytes message, Scattered* pieces = nullptr) noexcept;
  void on_awaited(MutableBytes message) noexcept;
  void on_software_rma(MutableBytes message) noexcept;
  void on_progress() noexcept;
  void retire_or_defer() noexcept;

  // Chooses the lanes and the stream's path anew, after a path or a lane has changed.
  void reconsider(Instant now);
  void on_nics_unreachable();
  [[gnu::cold]] void fail_with(device::CompletionStatus cause) noexcept;
  void set_timer(Instant now) noexcept;
  void keep_ticking(Instant now) noexcept;
  void on_tick(Instant now);
  [[nodiscard]] bool ticking() const noexcept { return timers_.is_running(Timer::kTick); }
  // Whether the peer's silence matters.
  [[nodiscard]] bool needs_peer() const noexcept {
    return send_queue_.has_work() || keepalive_.pending() ||
           (state_ == State::kStarted && !idle_state_.readiness.ready());
  }

  Connection& connection_;
  const Environment env_;  // A copy, so that reading the clock takes no further load.
  Devices& devices_;
  ControlChannel& control_;
  Upcalls& upcalls_;
  TimerQueue& timer_queue_;
  PathReporter& path_reporter_;
  IdleState& idle_state_;
  RemoteHost& remote_host_;
  State state_ = State::kPassive;
  std::uint8_t idle_ticks_ = 1;  // Never 0 unless the tick timer runs.
  Keepalive keepalive_;
  TimerTable<Timer> timers_;

  Paths paths_;
  PathValidator validator_;
  PathSharing sharing_;
  Lanes lanes_;
  UdReceiver ud_receiver_;
  UdSender ud_sender_;
  SendQueue send_queue_;
  StallDetector stall_detector_;

  Fault fault_ = Fault::kNone;
  device::CompletionStatus cause_ = device::CompletionStatus::kOk;
  std::string failure_;
};

}  // namespace roceway::endpoint
