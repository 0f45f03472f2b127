#include "endpoint/rc/spreading.h"

#include <algorithm>

#include "endpoint/active_state.h"

namespace roceway::endpoint {
namespace {

// Seven more handshakes cost nothing beside this many bytes.
constexpr std::size_t kWorthSpreading = std::size_t{8} << 20;
// A rank with more peers than this in large transfers has enough flows without spreading.
constexpr std::size_t kMostSpreadPeers = 4;
constexpr Duration kSpreadingPause = 5s;

}  // namespace

// Within a subnet there is mostly one route, and further queue pairs would only cost. But a NIC
// ties each queue pair to one port of a bond, and takes the ports in turn.
std::size_t Spreading::useful_flows(const Lane& first) noexcept {
  if (!first.path.direct()) return kMostStripes;
  return first.on_nic() ? first.path.local->ports : 1;
}

bool Spreading::suits(Instant now, const Lane& first) const noexcept {
  return first.slot == 0 && first.ready() && useful_flows(first) > 1 &&
         first.path.state == Path::State::kValid && !to_self_ && timers_.is_due(Timer::kPause, now);
}

// A NIC draws a flow label for each queue pair by itself.
std::uint8_t Spreading::choose_flow(const Devices& devices, const Path& path,
                                    std::uint8_t slot) noexcept {
  if (slot == 0 || path.on_nic()) return path.path.flow;
  for (unsigned tries = 0; tries < device::kFlows; ++tries) {
    last_flow_ = (last_flow_ + 1) % device::kFlows;
    const auto uses_it = [&](const auto& lane) {
      return &lane->path == &path && lane->flow == last_flow_;
    };
    if (std::ranges::none_of(lanes_.all(), uses_it) &&
        devices.has_flow(path.device_index, last_flow_)) {
      return last_flow_;
    }
  }
  return path.path.flow;
}

void Spreading::on_large_transfer(Instant now, std::size_t size, bool promoted) noexcept {
  large_bytes_ += size;
  if (opens_flows_ || large_bytes_ < kWorthSpreading) return;
  large_bytes_ = 0;
  const auto is_suitable = [&](const auto& lane) { return suits(now, *lane); };
  opens_flows_ = promoted && std::ranges::any_of(lanes_.all(), is_suitable) && acquire_permit(now);
  if (opens_flows_) lanes_.mark_changed();
}

bool Spreading::acquire_permit(Instant now) noexcept {
  return permit_.acquire(now, kMostSpreadPeers, true);
}

void Spreading::stop_if_competing(Instant now) noexcept {
  const auto competes = [](const auto& lane) {
    return lane->slot != 0 && lane->ready() && lane->queue_pair()->competes();
  };
  if (std::ranges::any_of(lanes_.all(), competes)) stop(now);
}

void Spreading::stop(Instant now) noexcept {
  for (const auto& lane : lanes_.all()) {
    if (lane->slot != 0) lanes_.close(now, *lane, LaneSet::Reason::kReleased);
  }
  reset();
  timers_.set(Timer::kPause, now + kSpreadingPause);
}

void Spreading::reset() noexcept {
  permit_.release();
  opens_flows_ = false;
}

void Spreading::evict(Instant now) noexcept {
  stop(now);
  owner_.on_evicted(now);
}

}  // namespace roceway::endpoint
