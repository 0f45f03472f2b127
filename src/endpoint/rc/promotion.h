// Decides whether a connection is promoted from UD to RC queue pairs, and holds its permit for
// them.
#pragma once

#include "base/timer_table.h"
#include "endpoint/path/path_validator.h"
#include "endpoint/rc/spreading.h"

namespace roceway::endpoint {

class Promotion final : private PermitHolder {
 public:
  Promotion(ActiveState& owner, const Environment& environment, Quota& quota, const Paths& paths,
            PathValidator& validator, LaneSet& lanes, Spreading& spreading, bool to_self) noexcept;

  [[nodiscard]] bool promoted() const noexcept { return permit_.held(); }
  // Whether the settings and the peer allow lanes just now.
  [[nodiscard]] bool allows_lanes(Instant now) const noexcept;
  [[nodiscard]] bool peer_leaves() const noexcept { return peer_leaves_; }
  // Whether this connection is so busy that an idle connection is to be evicted for it.
  [[nodiscard]] bool may_evict() const noexcept { return may_evict_; }
  // Whether copying the connection's transfers over UD has cost more than a NIC's queue pair does.
  [[nodiscard]] bool needs_rdma() const noexcept;

  // Counts what was submitted, and tries for a permit after each burst.
  void on_submitted(Instant now, std::size_t size);
  // Returns whether the connection is promoted. With `for_transfers`, the usual limit on peers may
  // be exceeded.
  [[nodiscard]] bool promote(Instant now, bool may_evict, bool for_transfers);
  // Gives the permits back, and leaves closing the lanes to the caller.
  void demote() noexcept;
  // Closes all lanes so that the peer does not replace them, and demotes.
  void release(Instant now) noexcept;
  // Allows no lanes for a while.
  void pause(Instant now) noexcept;
  // Allows no lanes ever again. The peer may never confirm that they are closed.
  void on_goodbye(Instant now) noexcept;
  void on_refusal(Instant now) noexcept;
  void on_lane_ready() noexcept { refusals_ = 0; }

 private:
  enum class Timer : std::uint8_t {
    kPause,        // Keeps lanes from being opened or accepted after a refusal or a failure.
    kBurstWindow,  // Ends the second in which bursts are counted towards an eviction.
    kCount,
  };

  void on_burst(Instant now);
  [[nodiscard]] std::uint32_t traffic() const noexcept override { return lanes_.traffic(); }
  [[nodiscard]] bool is_transferring() const noexcept override { return lanes_.is_transferring(); }
  void evict(Instant now) noexcept override;

  ActiveState& owner_;
  const Settings& settings_;
  const Paths& paths_;
  PathValidator& validator_;
  LaneSet& lanes_;
  Spreading& spreading_;
  Permit permit_;
  TimerTable<Timer> timers_;
  std::size_t until_burst_;      // The operations and kibibytes that the next burst lacks.
  std::size_t transferred_ = 0;  // Bytes of large reads and writes since the last demotion.
  std::uint32_t bursts_ = 0;
  std::uint8_t refusals_ = 0;  // Counted since a lane was last ready. An eviction counts as one.
  bool may_evict_ = false;
  bool peer_leaves_ = false;
  bool to_self_;
};

}  // namespace roceway::endpoint
