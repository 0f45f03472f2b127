// Notices at each tick when a connection's traffic has stalled, and finds out whether a flow, a
// path or the peer is to blame.
#pragma once

#include "endpoint/liveness/failure_detector.h"
#include "endpoint/liveness/probe_queue.h"
#include "endpoint/rc/lanes.h"
#include "endpoint/send/send_queue.h"
#include "endpoint/ud/ud_sender.h"

namespace roceway::endpoint {

class StallDetector {
 public:
  struct Outcome {
    bool progressed = false;  // A message or an operation has ended since the last tick.
    Fault fault = Fault::kNone;
  };

  StallDetector(const Environment& environment, fabric::LivenessProber& prober,
                ProbeQueue& probe_queue, RemoteHost& remote_host, const IdleState& idle_state,
                const Paths& paths, PathValidator& validator, Lanes& lanes, UdSender& ud_sender,
                const SendQueue& send_queue) noexcept
      : env_{environment},
        remote_host_{remote_host},
        idle_state_{idle_state},
        paths_{paths},
        validator_{validator},
        lanes_{lanes},
        ud_sender_{ud_sender},
        send_queue_{send_queue},
        failure_detector_{environment, prober, idle_state, paths},
        queue_entry_{probe_queue} {}

  [[nodiscard]] bool is_stalled() const noexcept { return state_ != State::kFlowing; }
  // Whether the connection must send no pings, because it waits in the probe queue.
  [[nodiscard]] bool is_queued() const noexcept { return state_ == State::kQueued; }
  // Whether the peer's count of delivered messages has moved since the last tick.
  [[nodiscard]] bool count_has_moved() const noexcept {
    return delivered_at_tick_ != send_queue_.delivered();
  }

  // The peer has answered on a usable path.
  void on_answer() noexcept { answered_ = true; }
  void on_ticks_started() noexcept { was_needed_ = true; }
  // The peer's silence matters only while it is `needed`.
  [[nodiscard]] Outcome on_tick(Instant now, Duration elapsed, bool needed);
  void before_sending(Instant now) noexcept { failure_detector_.before_sending(now); }
  // Gives up all liveness probes of a connection that has failed.
  void stop() noexcept {
    failure_detector_.on_progress();
    queue_entry_.leave();
  }

 private:
  enum class State : std::uint8_t {
    kFlowing,
    kStalled,  // Pings go out whenever this connection has the turn for its host.
    kQueued,   // The peer is long silent, and waits in the probe queue behind other such peers.
  };

  // check_stream() and check_lane() return whether there was progress.
  [[nodiscard]] bool check_stream(Instant now);
  [[nodiscard]] bool check_lane(Instant now, Duration elapsed, Lane& lane, bool count_moved);
  [[nodiscard]] Fault check_peer(Instant now, Duration elapsed);
  // Notes a stall at this tick, and returns whether the connection may ping to look into it.
  [[nodiscard]] bool on_stall(Instant now) noexcept;
  void validate_stream_path(Instant now);

  const Environment& env_;
  RemoteHost& remote_host_;
  const IdleState& idle_state_;
  const Paths& paths_;
  PathValidator& validator_;
  Lanes& lanes_;
  UdSender& ud_sender_;
  const SendQueue& send_queue_;
  FailureDetector failure_detector_;
  ProbeQueue::Entry queue_entry_;
  State state_ = State::kFlowing;
  Instant stalled_since_{};
  bool stalled_at_this_tick_ = false;
  bool answered_ = false;  // The peer has answered since the last tick.
  // The next three members hold what was true at the last tick.
  bool stream_was_busy_ = false;
  bool was_needed_ = false;
  std::uint32_t delivered_at_tick_ = send_queue_.delivered();
};

}  // namespace roceway::endpoint
