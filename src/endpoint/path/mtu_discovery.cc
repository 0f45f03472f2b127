#include "endpoint/path/mtu_discovery.h"

#include <algorithm>

#include "wire/packet.h"

namespace roceway::endpoint {

void MtuDiscovery::ping_sizes(Instant now, const Path& path) noexcept {
  const Path::Validation& validation = path.validation;
  paths_.ping(now, path, validation.goal);
  if (validation.rounds <= 1) return;
  const auto below = [&](std::uint32_t size) {
    return wire::mtu_within(size - 1, path.joins_nics());
  };
  // Until anything has come back, one small ping is enough to tell narrow from dead.
  const std::uint32_t largest = validation.best != 0 ? below(validation.goal) : wire::kMinMtu;
  for (std::uint32_t size = largest;
       size >= std::max<std::uint32_t>(validation.best, wire::kMinMtu); size = below(size)) {
    if (size != validation.goal) paths_.ping(now, path, size);
  }
}

void MtuDiscovery::on_answer(Instant now, Path& path, std::uint32_t size) {
  // An answer may come after its validation has ended.
  if (!path.validating()) {
    if (size == path.largest_mtu() && path.state == Path::State::kUntried) confirm(now, path, size);
    return;
  }
  Path::Validation& validation = path.validation;
  validation.answered = true;
  validation.best = std::max(validation.best, size);
  if (size >= validation.goal) {
    confirm(now, path, std::min(size, path.largest_mtu()));
    return;
  }
  if (path.good() && path.mtu_confirmed) return;
  // A small MTU now is better than the right one later, unless another path serves meanwhile.
  const Path* const other = paths_.best_for_datagrams();
  if (path.good() ? validation.best > path.mtu : other == nullptr || other->is_suspect()) {
    paths_.mark_valid(path, validation.best);
  }
}

void MtuDiscovery::confirm(Instant now, Path& path, std::uint32_t mtu) {
  const bool was_confirmed = path.good() && path.mtu_confirmed;
  const bool is_news = !was_confirmed || mtu < path.mtu;
  if (was_confirmed && mtu > path.mtu) path.mtu_raised = true;
  paths_.mark_valid(path, mtu);
  if (!was_confirmed) paths_.mark_changed();
  path.mtu_confirmed = true;
  path.proven = now;
  path.validation = {};
  if (mtu == path.largest_mtu()) {
    if (path.mtu_raised) reporter_.has_full_size(path);
    return;
  }
  if (is_news) reporter_.narrowed(paths_.peer(), path);
  if (!path.timers.is_running(Path::Timer::kRevalidation)) path.revalidate_later(now, true);
}

}  // namespace roceway::endpoint
