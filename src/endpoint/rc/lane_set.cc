#include "endpoint/rc/lane_set.h"

#include <algorithm>
#include <cassert>

namespace roceway::endpoint {
namespace {

using State = Lane::State;

// A NIC is given this long to write the completions of what it had begun.
constexpr Duration kTimeToStop = 1ms;

}  // namespace

Lane* LaneSet::on_path(const Path& path, std::uint8_t slot) const noexcept {
  for (const auto& lane : lanes_) {
    if (&lane->path == &path && lane->slot == slot) return lane.get();
  }
  return nullptr;
}

Lane* LaneSet::with_id(std::uint32_t id) const noexcept {
  for (const auto& lane : lanes_) {
    if (lane->id == id) return lane.get();
  }
  return nullptr;
}

bool LaneSet::any_closing() const noexcept {
  return std::ranges::any_of(lanes_,
                             [](const auto& lane) { return lane->state() == State::kClosing; });
}

bool LaneSet::any_live() const noexcept {
  return std::ranges::any_of(lanes_,
                             [](const auto& lane) { return lane->state() < State::kClosing; });
}

bool LaneSet::any_stopping() const noexcept {
  return std::ranges::any_of(
      lanes_, [](const auto& lane) { return lane->state() == State::kAborted && lane->on_nic(); });
}

void LaneSet::discard(const Lane& lane) noexcept {
  assert(lane.state() == State::kRequesting);
  std::erase_if(lanes_, [&](const auto& own) { return own.get() == &lane; });
  changed_ = true;
}

void LaneSet::close(Instant now, Lane& lane, Reason reason,
                    device::CompletionStatus cause) noexcept {
  if (lane.state() >= State::kAborted) return;
  lane.abort(now + kTimeToStop, reason, cause);
  changed_ = true;
}

std::unique_ptr<Lane> LaneSet::take_closed() noexcept {
  const auto found = std::ranges::find_if(
      lanes_, [](const auto& lane) { return lane->state() == State::kClosed; });
  if (found == lanes_.end()) return nullptr;
  std::unique_ptr<Lane> lane = std::move(*found);
  lanes_.erase(found);
  return lane;
}

std::uint32_t LaneSet::traffic() const noexcept {
  std::uint32_t count = submitted_ + counts_.sent + counts_.received;
  for (const auto& lane : lanes_) {
    if (lane->ready()) count += lane->writes_served() + lane->queue_pair()->writes_served();
  }
  return count;
}

bool LaneSet::is_transferring() const noexcept {
  return std::ranges::any_of(
      lanes_, [](const auto& lane) { return lane->stall.was_busy() && lane->in_flight.any(); });
}

}  // namespace roceway::endpoint
