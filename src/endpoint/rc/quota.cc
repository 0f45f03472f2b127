#include "endpoint/rc/quota.h"

#include "base/log.h"

namespace roceway::endpoint {
namespace {

// A holder is idle if it has had less traffic in a second, on average, than would promote it.
constexpr Duration kShortestLook = 1s;
constexpr std::int64_t kBusyTrafficPerLook = 16;

}  // namespace

bool Place::take(Instant now, std::size_t most, bool insistent) noexcept {
  if (held()) return true;
  if (places_.count_ >= most && !(insistent && evict_idle_holder(now))) return false;
  ++places_.count_;
  note_look(now);
  return true;
}

void Place::leave() noexcept {
  if (!held()) return;
  unlink();
  --places_.count_;
}

void Place::note_look(Instant now) noexcept {
  looked_at_ = now;
  traffic_ = tenant_.traffic();
  places_.held_.push_back(*this);
}

bool Place::evict_idle_holder(Instant now) noexcept {
  while (Place* const holder = places_.held_.front()) {
    const std::int64_t looks = (now - holder->looked_at_) / kShortestLook;
    if (looks <= 0) break;
    const auto traffic = static_cast<std::int32_t>(holder->tenant_.traffic() - holder->traffic_);
    if (traffic < looks * kBusyTrafficPerLook && !holder->tenant_.is_transferring()) {
      holder->tenant_.evict(now, *holder);
      if (holder->held()) panic("an evicted peer has kept its place");
      return true;
    }
    holder->note_look(now);
  }
  return false;
}

}  // namespace roceway::endpoint
