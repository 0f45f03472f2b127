// The flows of lanes: spreading large transfers over several, and replacing silent ones.
#include <algorithm>

#include "endpoint/liveness/silence.h"
#include "endpoint/rc/lanes.h"

namespace roceway::endpoint {
namespace {

// Seven more handshakes are nothing beside this.
constexpr std::size_t kWorthSpreading = std::size_t{8} << 20;
// A rank with more peers than this in large transfers has flows enough without spreading.
constexpr std::size_t kMostSpreadPeers = 4;
constexpr Duration kSpreadingPause = 5s;

// A NIC answers by itself, and an engine only when its rank runs.
constexpr Duration kNicTrial = 25ms;
constexpr Duration kEngineTrial = 200ms;
// With one of two routes dead, so many fail in a row once in a hundred million times.
constexpr std::uint8_t kMostFailedTrials = 64;
// A transfer shows no progress until it ends, so it is given a tick for each of these: 0.7 Gb/s.
constexpr std::size_t kBytesPerTick = std::size_t{8} << 20;
constexpr std::uint8_t kMostSilences = 10;
constexpr Duration kSilencesForgotten = 1min;

// Within a subnet there is mostly one route, and further queue pairs would only cost. But a NIC
// ties each queue pair to one port of a bond, and takes the ports in turn.
std::size_t useful_flows(const Lane& first) noexcept {
  if (!first.path.direct()) return kMostStripes;
  return first.rail != kEngineRail ? first.path.local->ports : 1;
}

}  // namespace

void Lanes::on_submitted(Instant now, std::size_t size) noexcept {
  submitted_ += 1 + static_cast<std::uint32_t>(size / 1024);
  if (size > kMaxNicMessage) transferred_ += size;
  if (size < kSmallestStriped) return;
  largest_transfer_ = std::max(largest_transfer_, size);
  large_bytes_ += size;
  if (spreading_ || large_bytes_ < kWorthSpreading) return;
  large_bytes_ = 0;
  const auto suits = [&](const auto& lane) { return may_spread(now, *lane); };
  spreading_ = std::ranges::any_of(lanes_, suits) && take_place_to_spread(now);
  changed_ = changed_ || spreading_;
}

bool Lanes::may_spread(Instant now, const Lane& first) const noexcept {
  return first.slot == 0 && first.ready() && useful_flows(first) > 1 && first.path.good() &&
         !first.path.doubted && !to_self() && now >= spreading_paused_until_;
}

bool Lanes::take_place_to_spread(Instant now) noexcept {
  return promoted() && place_to_spread_.take(now, kMostSpreadPeers, true);
}

void Lanes::open_further_flows(Instant now) {
  const ActiveLanes active = choose(now, nullptr);
  const auto stripes = std::span{active.stripes}.first(active.stripe_count);
  const auto rails = static_cast<std::size_t>(
      std::ranges::count_if(stripes, [](const Lane* lane) { return lane->slot == 0; }));
  for (const Lane* const first : stripes.first(rails)) {
    const std::size_t flows = std::min(kMostStripes / rails, useful_flows(*first));
    for (std::uint8_t slot = 1; slot < flows && may_spread(now, *first); ++slot) {
      if (on_path(first->path, slot) != nullptr) continue;
      const auto id = static_cast<std::uint32_t>(shared_.host.random().next());
      Lane* const lane = create(now, first->path, id, first->mtu, slot);
      lane != nullptr ? request(now, *lane) : stop_spreading(now);
    }
  }
}

void Lanes::stop_spreading(Instant now) noexcept {
  for (const auto& lane : lanes_) {
    if (lane->slot != 0) close(now, *lane, device::CompletionStatus::kOk, Reason::kReleased);
  }
  place_to_spread_.leave();
  spreading_ = false;
  spreading_paused_until_ = now + kSpreadingPause;
}

void Lanes::spare_other_traffic(Instant now) noexcept {
  const auto competes = [](const auto& lane) {
    return lane->slot != 0 && lane->ready() && lane->queue_pair->competes();
  };
  if (std::ranges::any_of(lanes_, competes)) stop_spreading(now);
}

// A NIC draws a flow label for each queue pair by itself.
std::uint8_t Lanes::choose_flow(const Path& path, std::uint8_t slot) noexcept {
  if (slot == 0 || path.rail != kEngineRail) return path.path.flow;
  for (unsigned tries = 0; tries < device::kFlows; ++tries) {
    last_flow_ = (last_flow_ + 1) % device::kFlows;
    const auto uses_it = [&](const auto& lane) {
      return &lane->path == &path && lane->flow == last_flow_;
    };
    if (std::ranges::none_of(lanes_, uses_it) && shared_.has_flow(path.rail, last_flow_)) {
      return last_flow_;
    }
  }
  return path.path.flow;
}

// The request and its response take the two flows that the data will, and need no key.
void Lanes::start_trial(Instant now, Lane& lane) noexcept {
  lane.state = Lane::State::kProbing;
  lane.due = now + (lane.rail == kEngineRail ? kEngineTrial : kNicTrial);
  const device::SendRequest read{.kind = device::WorkKind::kRead};
  static_cast<void>(lane.queue_pair->post_send({&read, 1}));  // If it is refused, the trial fails.
}

void Lanes::on_trial_failed(Instant now, Lane& lane) {
  close(now, lane, device::CompletionStatus::kOk, Reason::kSilent);
  if (++failed_trials_ < kMostFailedTrials) return;
  failed_trials_ = 0;
  if (lane.slot != 0) return stop_spreading(now);
  lane.cause = device::CompletionStatus::kRetryExceeded;
  paths_.mark_failed(now, lane.path, lane.cause);
}

bool Lanes::has_silent_flow(Instant now, const Lane& lane) const noexcept {
  // The first on an engine's path has the flows of the pings.
  if (lane.slot == 0 && lane.rail == kEngineRail) return false;
  const unsigned doublings = now < last_silence_ + kSilencesForgotten ? timeouts_ : 0;
  const auto ticks =
      static_cast<Duration::rep>((1 + largest_transfer_ / kBytesPerTick) << doublings);
  return lane.stalled >= ticks * SilenceClassifier::kTick;
}

// Those that have nothing in flight may be as dead, and each would cost a pause of its own.
void Lanes::change_flows(Instant now, const Path& path) {
  if (now >= std::exchange(last_silence_, now) + kSilencesForgotten) timeouts_ = 0;
  timeouts_ = std::min<std::uint8_t>(timeouts_ + 1, kMostSilences);
  wary_ = true;
  for (const auto& lane : lanes_) {
    if (&lane->path == &path && (lane->slot != 0 || lane->rail != kEngineRail)) {
      close(now, *lane, device::CompletionStatus::kOk, Reason::kSilent);
    }
  }
  paths_.on_flow_lost(now, path);
}

}  // namespace roceway::endpoint
