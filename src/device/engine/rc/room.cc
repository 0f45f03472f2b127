#include "device/engine/rc/room.h"

namespace roceway::engine {
namespace {

// One queue is quicker to poll than several, so a large queue is shared. A window of this size
// keeps a peer sending at the engine's full speed for some hundred microseconds.
constexpr std::size_t kAmpleWindow = std::size_t{3} << 19;
// Beyond this many windows, a larger buffer gives larger windows, for long links.
constexpr std::size_t kMostWindowsPerQueue = 4;

}  // namespace

Room::Room(Socket& socket) noexcept
    : socket_{socket},
      windows_per_queue_{static_cast<std::uint32_t>(
          std::clamp<std::size_t>(usable(socket) / kAmpleWindow, 1, kMostWindowsPerQueue))},
      window_{static_cast<std::uint32_t>(usable(socket) / windows_per_queue_)} {}

std::size_t Room::take() {
  auto queue = std::ranges::find_if(users_, [&](auto users) { return users < windows_per_queue_; });
  if (queue == users_.end()) {
    queue = socket_.open_queues(users_.size() + 1) ? users_.insert(users_.end(), 0)
                                                   : std::ranges::min_element(users_);
  }
  ++*queue;
  return static_cast<std::size_t>(queue - users_.begin());
}

std::optional<std::size_t> Room::take_whole() {
  if (!socket_.open_queues(users_.size() + 1)) return std::nullopt;
  users_.push_back(windows_per_queue_);
  return users_.size() - 1;
}

}  // namespace roceway::engine
