#include "protocol/eager/read_ahead.h"

#include <cassert>
#include <vector>

namespace roceway::protocol {
namespace {

using Id = UnexpectedMessages::Id;

std::size_t fetch_cost(std::size_t size) noexcept {
  return sizeof(Fetch) + payload_footprint(size);
}

}  // namespace

bool ReadAhead::is_candidate(Id id) const noexcept {
  const Message& message = unexpected_[id];
  return message.may_be_fetched() && message.starved.fetch == nullptr;
}

void ReadAhead::add(Id id) {
  order_.push_back(id);
  if (order_.size() < prune_at_) return;
  std::vector<bool> seen;
  for (std::size_t left = order_.size(); left != 0; --left) {
    const Id first = order_.front();
    order_.pop_front();
    const auto index = static_cast<std::size_t>(first);
    if (index >= seen.size()) seen.resize(2 * index);
    if (is_candidate(first) && !seen[index]) order_.push_back(first);
    seen[index] = true;
  }
  constexpr std::size_t kSlack = 1024;
  prune_at_ = 2 * order_.size() + kSlack;
}

void ReadAhead::run() {
  for (; !order_.empty(); order_.pop_front()) {
    if (!is_candidate(order_.front())) continue;
    Message& message = unexpected_[order_.front()];
    if (message.peer->failed() || !pool_.could_set_aside(fetch_cost(message.size))) continue;
    if (!pipeline_.has_room_for(*message.peer) || !pool_.set_aside(fetch_cost(message.size)))
      return;
    start(message);
  }
}

void ReadAhead::start(Message& message) {
  Fetch& fetch = *(message.starved.fetch = fetches_.make());
  fetch.peer = message.peer;
  fetch.peer_handle = message.handle;
  fetch.to_move = message.size;
  fetch.payload = {.size = message.size, .packer = &fetch};
  fetch.chain = buffers_.reserve(message.size);
  fetch.filler = {fetch.chain.first};

  peers_.await_receive(*fetch.peer);
  pipeline_.add(fetch);
}

void ReadAhead::release(Fetch& fetch) noexcept {
  assert(fetch.chain.size == 0);
  pool_.put_back(fetch_cost(fetch.to_move));
  fetches_.destroy(&fetch);
}

}  // namespace roceway::protocol
