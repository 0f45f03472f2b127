#include "endpoint/rc/quota.h"

#include "base/log.h"

namespace roceway::endpoint {
namespace {

// A holder is idle if it has had less traffic in a second, on average, than would promote it.
constexpr Duration kShortestLook = 1s;
constexpr std::int64_t kBusyTrafficPerLook = 16;

}  // namespace

bool Permit::take(Instant now, std::size_t most, bool may_evict) noexcept {
  if (held()) return true;
  if (quota_.count_ >= most && !(may_evict && evict_idle_holder(now))) return false;
  ++quota_.count_;
  note_look(now);
  return true;
}

void Permit::leave() noexcept {
  if (!held()) return;
  unlink();
  --quota_.count_;
}

void Permit::note_look(Instant now) noexcept {
  looked_at_ = now;
  traffic_ = holder_.traffic();
  quota_.held_.push_back(*this);
}

bool Permit::evict_idle_holder(Instant now) noexcept {
  while (Permit* const holder = quota_.held_.front()) {
    const std::int64_t looks = (now - holder->looked_at_) / kShortestLook;
    if (looks <= 0) break;
    const auto traffic = static_cast<std::int32_t>(holder->holder_.traffic() - holder->traffic_);
    if (traffic < looks * kBusyTrafficPerLook && !holder->holder_.is_transferring()) {
      holder->holder_.evict(now, *holder);
      if (holder->held()) panic("an evicted peer has kept its place");
      return true;
    }
    holder->note_look(now);
  }
  return false;
}

}  // namespace roceway::endpoint
