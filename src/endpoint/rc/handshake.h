// The control messages by which the two ends open and close a lane.
#pragma once

#include <vector>

#include "endpoint/rc/lane_factory.h"
#include "endpoint/rc/silent_flows.h"

namespace roceway::endpoint {

// A lane opens by request, accept and confirm. If both ends request a lane on the same path at
// once, the request of the end with the lower token prevails. A lane closes when each end has
// destroyed its queue pair and has the other's report of what it had received.
class Handshake {
 public:
  Handshake(const Environment& environment, Token own_token, RcResources& resources,
            const IdleState& idle_state, Paths& paths, PathValidator& validator, LaneSet& lanes,
            LaneFactory& factory, Promotion& promotion, Spreading& spreading,
            SilentFlows& silent_flows) noexcept
      : env_{environment},
        own_token_{own_token},
        resources_{resources},
        idle_state_{idle_state},
        paths_{paths},
        validator_{validator},
        lanes_{lanes},
        factory_{factory},
        promotion_{promotion},
        spreading_{spreading},
        silent_flows_{silent_flows} {}

  // Starts to open a lane. Returns false if its queue pair cannot be made.
  [[nodiscard]] bool open(Instant now, Path& path, std::uint32_t mtu, std::uint8_t slot);
  void on_control(Instant now, const ControlMessage& message, const Origin& origin);
  // Makes an accepting lane ready, now that the peer's end is known to be connected.
  void confirm(Lane& lane) noexcept;
  // The read that verifies `lane` has succeeded.
  void on_verification_passed(Instant now, Lane& lane) noexcept;
  // Repeats the unanswered requests and accepts at once, since they may have taken a dead flow.
  void retry_now(Instant now) noexcept;

  // The lane's queue pair is destroyed, and all of its completions have been seen.
  void on_drained(Instant now, Lane& lane) noexcept;
  // Removes a lane that is closed at both ends. Returns null if there is none.
  [[nodiscard]] std::unique_ptr<Lane> take_closed() noexcept;
  // Whether the peer may still ask for the report of a lane that has been removed.
  [[nodiscard]] bool owes_reports() const noexcept;
  // Closes all lanes of a connection that has failed. The peer is told nothing more.
  void abort_all(Instant now) noexcept;

  // Unless the connection is `ticking`, lanes are drained but nothing is repeated.
  void on_timer(Instant now, bool ticking) noexcept;
  [[nodiscard]] Instant deadline(bool ticking) const noexcept;

 private:
  struct ClosedLane {
    std::uint32_t id = 0;
    std::uint32_t writes_served = 0;
  };

  [[nodiscard]] bool connect(Lane& lane, const ControlMessage& from_peer);
  void make_ready(Lane& lane) noexcept;
  void on_request(Instant now, const ControlMessage& request, const Origin& origin);
  void on_accept(Instant now, Lane& lane, const ControlMessage& accept);
  void on_refusal(Instant now, const Lane& lane) noexcept;
  void on_close(Instant now, Lane& lane, const ControlMessage& message);
  void on_verification_failed(Instant now, Lane& lane);
  // Enters a state that waits for the peer, and sends that state's message.
  void enter(Instant now, Lane& lane, Lane::State state) noexcept;
  void repeat(Instant now, Lane& lane) noexcept;
  void send_confirm(Instant now, const Lane& lane) noexcept;
  void send_report(Instant now, ControlMessage::Kind kind, const Lane& lane) noexcept;
  void send_on_all_paths(Instant now, const ControlMessage& message) noexcept;

  const Environment& env_;
  Token own_token_;
  RcResources& resources_;
  const IdleState& idle_state_;
  Paths& paths_;
  PathValidator& validator_;
  LaneSet& lanes_;
  LaneFactory& factory_;
  Promotion& promotion_;
  Spreading& spreading_;
  SilentFlows& silent_flows_;
  std::vector<ClosedLane> closed_;  // The last few lanes that were removed.
  bool aborted_ = false;
};

}  // namespace roceway::endpoint
