#include "endpoint/ud/datagram_credits.h"

#include <algorithm>
#include <cassert>
#include <utility>

namespace roceway::endpoint {
namespace {

// Most of a rank's sockets are left to RC queue pairs.
constexpr std::size_t kMostQueues = 64;

}  // namespace

void DatagramCredits::Share::join(DatagramCredits& room, std::uint32_t weight) noexcept {
  leave();
  sending_ = true;
  room_ = &room;
  weight_ = weight;
  if (queue_ >= room.queues_.size()) queue_ = 0;
  room.queues_[queue_].demand += demand();
}

// A share grows in one step, since some of a grant may still come to a queue that the sender has
// left.
void DatagramCredits::Share::widen() {
  DatagramCredits& room = *room_;
  const bool had_all = credit() == wanted_;
  leave();
  if (had_all) wanted_ = kMostCredit;
  queue_ = room.choose(queue_, demand());
  join(room, weight_);
}

void DatagramCredits::Share::leave() noexcept {
  if (!std::exchange(sending_, false)) return;
  Queue& queue = room_->queues_[queue_];
  assert(queue.demand >= demand());
  queue.demand -= demand();
}

std::uint8_t DatagramCredits::Share::credit() const noexcept {
  if (room_ == nullptr) return kLeastCredit;
  const Queue& queue = room_->queues_[queue_];
  const std::size_t all = queue.demand + (sending_ ? 0 : demand());
  const std::size_t credit = wanted_ * queue.size / std::max(queue.size, all);
  return static_cast<std::uint8_t>(std::max<std::size_t>(credit, kLeastCredit));
}

std::uint8_t DatagramCredits::choose(std::uint8_t current, std::size_t demand) {
  // Each further queue costs every idle poll some time, so a lone sender makes do with its own.
  const auto suits = [&](const Queue& queue) {
    return queue.demand == 0 || queue.demand + demand <= queue.size;
  };
  if (suits(queues_[current])) return current;
  auto queue = std::ranges::find_if(queues_, suits);
  if (queue == queues_.end()) {
    const std::optional<Queue> added = queues_.size() < kMostQueues ? open_() : std::nullopt;
    const auto load = [&](const Queue& one) { return 1024 * (one.demand + demand) / one.size; };
    queue =
        added ? queues_.insert(queues_.end(), *added) : std::ranges::min_element(queues_, {}, load);
  }
  return static_cast<std::uint8_t>(queue - queues_.begin());
}

}  // namespace roceway::endpoint
