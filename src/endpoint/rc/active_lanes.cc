#include "endpoint/rc/active_lanes.h"

#include <algorithm>

#include "endpoint/path/paths.h"

namespace roceway::endpoint {
namespace {

// A link that is slower than the best by this factor or more could add next to nothing.
constexpr std::uint32_t kWidestSpeedRatio = 16;

bool is_much_faster(const Lane& lane, const Lane& than) noexcept {
  return lane.rate.measured() && than.rate.measured() && lane.rate.value() > 3 * than.rate.value();
}

bool is_better_primary(const Lane& lane, const Lane& than) noexcept {
  if (lane.path.grade() == than.path.grade() &&
      (is_much_faster(lane, than) || is_much_faster(than, lane))) {
    return is_much_faster(lane, than);
  }
  return Paths::better(lane.path, than.path);
}

}  // namespace

bool adds_bandwidth(const Path& path, const Path& best) noexcept {
  return path.grade() == best.grade() &&
         (path.speed() == 0 || path.speed() * kWidestSpeedRatio > best.speed());
}

ActiveLanes choose_active_lanes(const LaneSet& lanes, const Lane* primary) noexcept {
  ActiveLanes active;
  for (const auto& lane : lanes.all()) {
    if (lane.get() == primary && lane->ready()) active.primary = lane.get();
  }
  for (const auto& lane : lanes.all()) {
    if (lane->ready() && lane->slot == 0 &&
        (active.primary == nullptr || is_better_primary(*lane, *active.primary))) {
      active.primary = lane.get();
    }
  }
  if (active.primary == nullptr) return active;
  active.stripes[active.stripe_count++] = active.primary;
  for (const auto& lane : lanes.all()) {
    const auto overlaps = [&](const Lane* other) {
      return lane->path.shares_a_link_with(other->path);
    };
    if (lane->ready() && lane->slot == 0 && adds_bandwidth(lane->path, active.primary->path) &&
        active.stripe_count < kMostStripedRails &&
        std::ranges::none_of(active.striped(), overlaps)) {
      active.stripes[active.stripe_count++] = lane.get();
    }
  }
  const auto firsts = active.striped();
  for (const auto& lane : lanes.all()) {
    const auto is_beside = [&](const Lane* first) { return &first->path == &lane->path; };
    if (lane->ready() && lane->slot != 0 && active.stripe_count < kMostStripes &&
        std::ranges::any_of(firsts, is_beside)) {
      active.stripes[active.stripe_count++] = lane.get();
    }
  }
  return active;
}

}  // namespace roceway::endpoint
