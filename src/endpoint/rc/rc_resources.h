// What the RC queue pairs of all of a transport's connections share.
#pragma once

#include <utility>

#include "endpoint/rc/lane.h"
#include "endpoint/rc/quota.h"

namespace roceway::endpoint {

class RcResources {
 public:
  // Limits the peers that have RC queue pairs.
  [[nodiscard]] Quota& peer_quota() noexcept { return peer_quota_; }
  // Limits the peers that have several queue pairs on one path.
  [[nodiscard]] Quota& spreading_quota() noexcept { return spreading_quota_; }

  // Asks the transport to destroy the queue pair of an aborted lane, and collect its completions.
  void drain_later(Lane& lane) noexcept { to_drain_.enlist(lane); }
  [[nodiscard]] bool has_lanes_to_drain() const noexcept { return !to_drain_.empty(); }
  void take_lanes_to_drain(List<Lane>& into) noexcept { into.append(to_drain_); }

  // Returns true once, for the one warning that no more queue pairs can be made.
  [[nodiscard]] bool take_warning() noexcept { return !std::exchange(warned_, true); }

 private:
  Quota peer_quota_;
  Quota spreading_quota_;
  List<Lane> to_drain_;
  bool warned_ = false;
};

}  // namespace roceway::endpoint
