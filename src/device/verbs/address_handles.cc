#include "device/verbs/address_handles.h"

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "base/error.h"

namespace roceway::verbs {
namespace {

// The kernel waits a second for a link address that does not come, and the rank waits with it. So a
// route that has failed is left alone for a multiple of the time that the failure took.
constexpr int kPauseFactor = 4;
constexpr Duration kShortestPause = 10ms;

bool is_shortage(int error) noexcept {
  return error == ENOMEM || error == ENOSPC || error == EAGAIN || error == EBUSY;
}

}  // namespace

ibv_ah* AddressHandles::find(const device::DatagramTarget& target, std::uint64_t oldest,
                             std::uint64_t next) noexcept {
  if (Route* const latest = by_use_.back()) latest->needed_until = next;
  for (; !outdated_.empty() && outdated_.front().second <= oldest; outdated_.pop_front()) {
    outdated_.front().first.reset();
  }
  Key key{};
  Writer out{key.data()};
  out.bytes(target.path.local.gid());
  out.bytes(target.path.remote.ip.gid());
  out.raw(target.version);
  out.raw(target.path.flow);  // Each handle has a flow label of its own.
  Route& route = routes_[key];
  if (route.handle && target.afresh) [[unlikely]] {
    outdated_.push_back({std::move(route.handle), route.needed_until});
    List<Route>::remove(route);
    --count_;
  }
  if (!route.handle) [[unlikely]] {
    make(route, target, oldest);
  }
  if (route.handle) by_use_.push_back(route);
  return route.handle.get();
}

void AddressHandles::make(Route& route, const device::DatagramTarget& target,
                          std::uint64_t oldest) noexcept {
  const Instant start = std::chrono::steady_clock::now();
  if (start < route.next_try) return;
  try {
    ibv_ah_attr address = nic_.address(target.path, target.version);
    route.handle = create(address);
    if (!route.handle && is_shortage(errno) && make_room(oldest)) route.handle = create(address);
  } catch (const Error&) {
    route.handle.reset();  // The path's own address has gone, which its pings will show.
  }
  if (route.handle) {
    ++count_;
    return;
  }
  nic_.forget_gids();
  const Instant end = std::chrono::steady_clock::now();
  route.next_try = end + std::max<Duration>(kPauseFactor * (end - start), kShortestPause);
}

AddressHandle AddressHandles::create(ibv_ah_attr& address) noexcept {
  if (count_ < nic_.limits().max_addresses) {
    return AddressHandle{ibv_create_ah(nic_.protection(), &address)};
  }
  errno = ENOMEM;
  return nullptr;
}

// The NIC's limit is for all of the host's processes, so this makes room for the other processes
// too.
bool AddressHandles::make_room(std::uint64_t oldest) noexcept {
  const std::uint32_t before = count_;
  for (; count_ > before / 2 && by_use_.front()->needed_until <= oldest; --count_) {
    by_use_.pop_front()->handle.reset();
  }
  return count_ < before;
}

}  // namespace roceway::verbs
