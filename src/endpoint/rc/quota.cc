#include "endpoint/rc/quota.h"

#include <cassert>

namespace roceway::endpoint {
namespace {

// A holder is idle if it has had less traffic in a second, on average, than would promote it.
constexpr Duration kCheckInterval = 1s;
constexpr std::int64_t kBusyTrafficPerInterval = 16;

}  // namespace

void Quota::add(Instant now, Permit& permit) noexcept {
  ++size_;
  permit.note_check(now);
  permits_.push_back(permit);
}

void Quota::remove(Permit& permit) noexcept {
  assert(size_ != 0);
  permit.unlink();
  --size_;
}

bool Quota::evict_idle_holder(Instant now) noexcept {
  while (Permit* const permit = permits_.front()) {
    const std::int64_t intervals = (now - permit->checked_at()) / kCheckInterval;
    if (intervals <= 0) break;
    if (permit->traffic_since_check() < intervals * kBusyTrafficPerInterval &&
        !permit->holder().is_transferring()) {
      permit->holder().evict(now);
      assert(!permit->held());
      return true;
    }
    permit->note_check(now);
    permits_.push_back(*permit);
  }
  return false;
}

}  // namespace roceway::endpoint
