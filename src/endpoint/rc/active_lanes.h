// Which of a connection's lanes carry its operations.
#pragma once

#include <array>
#include <span>

#include "endpoint/rc/lane_set.h"

namespace roceway::endpoint {

// The most rails over which one transfer is striped.
inline constexpr std::size_t kMostStripedRails = kMaxDevices;

struct ActiveLanes {
  Lane* primary = nullptr;  // Carries all that must stay in order. Null if the UD stream does.
  bool blocked = false;     // Nothing is to start, not even on the UD stream.
  // The lanes over which large reads and writes are striped: the primary, the first lanes of other
  // paths, and then further flows.
  std::array<Lane*, kMostStripes> stripes{};
  std::size_t stripe_count = 0;

  [[nodiscard]] std::span<Lane* const> striped() const noexcept {
    return std::span{stripes}.first(stripe_count);
  }
};

// Whether a lane on `path` would add bandwidth beside a lane on `best`.
[[nodiscard]] bool adds_bandwidth(const Path& path, const Path& best) noexcept;
// Chooses among the ready lanes. `primary` stays the primary lane unless another is better.
[[nodiscard]] ActiveLanes choose_active_lanes(const LaneSet& lanes, const Lane* primary) noexcept;

}  // namespace roceway::endpoint
