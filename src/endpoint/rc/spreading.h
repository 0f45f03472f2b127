// Decides when a connection spreads large transfers over further flows of a path, each with a lane
// of its own.
#pragma once

#include "base/timer_table.h"
#include "endpoint/local/devices.h"
#include "endpoint/rc/lane_set.h"
#include "endpoint/rc/quota.h"

namespace roceway::endpoint {

class Spreading final : private PermitHolder {
 public:
  Spreading(ActiveState& owner, Quota& quota, LaneSet& lanes, bool to_self) noexcept
      : owner_{owner}, lanes_{lanes}, permit_{quota, *this}, to_self_{to_self} {
    timers_.set(Timer::kPause, Instant{});
  }

  // Whether this end opens further flows. Otherwise it only accepts the peer's.
  [[nodiscard]] bool opens_flows() const noexcept { return opens_flows_; }
  // The most flows that are of use on the path of `first`.
  [[nodiscard]] static std::size_t useful_flows(const Lane& first) noexcept;
  // Whether further flows may be opened beside `first`.
  [[nodiscard]] bool suits(Instant now, const Lane& first) const noexcept;
  [[nodiscard]] std::uint8_t choose_flow(const Devices& devices, const Path& path,
                                         std::uint8_t slot) noexcept;

  // Only a connection that is `promoted` starts to spread.
  void on_large_transfer(Instant now, std::size_t size, bool promoted) noexcept;
  [[nodiscard]] bool acquire_permit(Instant now) noexcept;
  // Each flow takes a share of its own from other traffic, so spreading stops if a further flow
  // competes.
  void stop_if_competing(Instant now) noexcept;
  // Closes the further flows, and opens none for a while.
  void stop(Instant now) noexcept;
  // Gives the permit back, and leaves closing the lanes to the caller.
  void reset() noexcept;

 private:
  enum class Timer : std::uint8_t {
    kPause,  // Keeps spreading from starting again right after it was stopped or refused.
    kCount,
  };

  [[nodiscard]] std::uint32_t traffic() const noexcept override { return lanes_.traffic(); }
  [[nodiscard]] bool is_transferring() const noexcept override { return lanes_.is_transferring(); }
  void evict(Instant now) noexcept override;

  ActiveState& owner_;
  LaneSet& lanes_;
  Permit permit_;
  TimerTable<Timer> timers_;
  std::size_t large_bytes_ = 0;  // Bytes of large transfers since spreading was last considered.
  std::uint8_t last_flow_ = 0;
  bool opens_flows_ = false;
  bool to_self_;
};

}  // namespace roceway::endpoint
