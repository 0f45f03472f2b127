// The RC side of one connection: it keeps a lane on each path that deserves one.
#pragma once

#include <string>

#include "endpoint/rc/active_lanes.h"
#include "endpoint/rc/handshake.h"

namespace roceway::endpoint {

class Lanes {
 public:
  Lanes(ActiveState& owner, const Environment& environment, const Devices& devices, Token own_token,
        RcResources& resources, const IdleState& idle_state, Paths& paths,
        PathValidator& validator) noexcept;
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;

  [[nodiscard]] const LaneSet& set() const noexcept { return lanes_; }
  [[nodiscard]] Handshake& handshake() noexcept { return handshake_; }
  [[nodiscard]] bool take_changed() noexcept { return lanes_.take_changed(); }
  // Why a queue pair that the settings demand could not be made. Empty if none has failed.
  [[nodiscard]] const std::string& error() const noexcept { return factory_.error(); }
  // Whether the connection must keep its active state for the sake of lanes, past or present.
  [[nodiscard]] bool need_active_state() const noexcept;
  // Whether the choice of lanes may change with no event, as measured rates do and pauses end.
  [[nodiscard]] bool need_review() const noexcept {
    return lanes_.all().size() > 1 || (promotion_.promoted() && lanes_.all().empty());
  }

  // Called for each read and write, and each message that has to wait.
  void on_submitted(Instant now, std::size_t size);
  // Closes the lanes whose paths no longer suit them, and opens those that are missing.
  void follow_paths(Instant now);
  [[nodiscard]] ActiveLanes choose(Instant now, const Lane* primary) const noexcept;

  // Closes `lane`. Its path has failed if there is a `cause`, and otherwise gets a new lane after
  // answering a ping.
  void close(Instant now, Lane& lane,
             device::CompletionStatus cause = device::CompletionStatus::kOk);
  // If the flow of the stalled `lane` is to blame, replaces the lanes on its path and returns true.
  [[nodiscard]] bool replace_silent_flows(Instant now, const Lane& lane);
  // Closes `lane`, and leaves the traffic to UD for a while.
  void give_up(Instant now, Lane& lane) noexcept;
  void on_tick(Instant now) noexcept { spreading_.stop_if_competing(now); }
  void on_goodbye(Instant now) noexcept { promotion_.on_goodbye(now); }

 private:
  void open_first_lanes(Instant now);
  void open_further_flows(Instant now);

  const Settings& settings_;
  Paths& paths_;
  PathValidator& validator_;
  LaneSet lanes_;
  SilentFlows silent_flows_;
  Spreading spreading_;
  Promotion promotion_;
  LaneFactory factory_;
  Handshake handshake_;
};

}  // namespace roceway::endpoint
