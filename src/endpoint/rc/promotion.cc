#include "endpoint/rc/promotion.h"

#include <algorithm>
#include <limits>

#include "endpoint/active_state.h"

namespace roceway::endpoint {
namespace {

// A burst is so many operations or kibibytes, with no pause of a second between them. The first
// burst promotes the peer. An engine's first burst is longer: only after that many operations does
// the extra cost of UD equal the cost of making a queue pair with its socket.
constexpr std::size_t kBurst = 16;
constexpr std::size_t kFirstBurstOfEngine = 128;
// A peer displaces an idle peer after so many bursts within the window. One all-to-all has fewer
// bursts.
constexpr std::uint32_t kBurstsToEvict = 8;
constexpr Duration kBurstWindow = 1s;
// A NIC takes about a millisecond to make and connect a queue pair, in which a rank copies this
// much.
constexpr std::size_t kWorthAQueuePair = std::size_t{4} << 20;
// The pause after a queue pair could not be made, or has stalled until the peer timeout.
constexpr Duration kPauseAfterFailure = 30s;
// The pause after a refusal, which doubles up to six seconds.
constexpr Duration kFirstPauseAfterRefusal = 100ms;
constexpr std::uint8_t kMostRefusals = 7;

}  // namespace

Promotion::Promotion(ActiveState& owner, const Environment& environment, Quota& quota,
                     const Paths& paths, PathValidator& validator, LaneSet& lanes,
                     Spreading& spreading, bool to_self) noexcept
    : owner_{owner},
      settings_{environment.settings},
      paths_{paths},
      validator_{validator},
      lanes_{lanes},
      spreading_{spreading},
      permit_{quota, *this},
      until_burst_{environment.host.nics().empty() ? kFirstBurstOfEngine : kBurst},
      to_self_{to_self} {
  timers_.set(Timer::kPause, Instant{});
  timers_.set(Timer::kBurstWindow, Instant{kBurstWindow});
}

bool Promotion::allows_lanes(Instant now) const noexcept {
  const EndpointUse use = settings_.endpoints;
  return timers_.is_due(Timer::kPause, now) && !peer_leaves_ &&
         (use == EndpointUse::kRc || (use == EndpointUse::kAuto && !to_self_));
}

bool Promotion::needs_rdma() const noexcept {
  return transferred_ >= kWorthAQueuePair && paths_.joins_nics();
}

void Promotion::on_submitted(Instant now, std::size_t size) {
  if (size > kMaxNicMessage) transferred_ += size;
  if (promoted()) return;
  until_burst_ -= std::min(until_burst_, 1 + size / 1024);
  if (until_burst_ == 0 || settings_.endpoints == EndpointUse::kRc) on_burst(now);
}

void Promotion::on_burst(Instant now) {
  until_burst_ = kBurst;
  if (timers_.is_due(Timer::kBurstWindow, now)) {
    timers_.set(Timer::kBurstWindow, now + kBurstWindow);
    bursts_ = 0;
  }
  may_evict_ = ++bursts_ >= kBurstsToEvict;
  if (may_evict_ || refusals_ == 0 || needs_rdma()) {
    static_cast<void>(promote(now, may_evict_, needs_rdma()));
  }
}

bool Promotion::promote(Instant now, bool may_evict, bool for_transfers) {
  if (promoted()) return true;
  if (!allows_lanes(now)) return false;
  const std::size_t most = settings_.endpoints == EndpointUse::kRc
                               ? std::numeric_limits<std::size_t>::max()
                               : settings_.rc_peers.value_or(kUsualRcPeers);
  const std::size_t most_for_transfers = settings_.rc_peers.value_or(kMostAutomaticRcPeers);
  if (!permit_.acquire(now, most, may_evict || for_transfers) &&
      !(for_transfers && permit_.acquire(now, most_for_transfers, false))) {
    return false;
  }
  lanes_.mark_changed();
  validator_.validate_new(now);
  return true;
}

void Promotion::demote() noexcept {
  permit_.release();
  spreading_.reset();
  transferred_ = 0;
}

void Promotion::release(Instant now) noexcept {
  for (const auto& lane : lanes_.all()) lanes_.close(now, *lane, LaneSet::Reason::kReleased);
  demote();
  refusals_ = std::max<std::uint8_t>(refusals_, 1);
  lanes_.mark_changed();
}

void Promotion::pause(Instant now) noexcept {
  timers_.set(Timer::kPause, now + kPauseAfterFailure);
  lanes_.mark_changed();
}

void Promotion::on_goodbye(Instant now) noexcept {
  peer_leaves_ = true;
  release(now);
}

// The peer's quota may be used up only for now, and the peer evicts another rank for a request that
// has `may_evict`.
void Promotion::on_refusal(Instant now) noexcept {
  refusals_ = std::min<std::uint8_t>(refusals_ + 1, kMostRefusals);
  const Instant until = now + kFirstPauseAfterRefusal * (1 << (refusals_ - 1));
  timers_.set(Timer::kPause, std::max(timers_.deadline(Timer::kPause), until));
}

void Promotion::evict(Instant now) noexcept {
  release(now);
  owner_.on_evicted(now);
}

}  // namespace roceway::endpoint
