#include "endpoint/local/upcalls.h"

#include "endpoint/active_state.h"

namespace roceway::endpoint {

void Upcalls::defer_message(Bytes message) noexcept {
  const PooledMessage copy = pool_.take(message.size());
  copy_bytes(copy.bytes().data(), message);
  messages_.push_back(copy);
}

void Upcalls::defer_completions(ActiveState& state) noexcept { completions_.enlist(state); }

void Upcalls::defer_failure(ActiveState& state) noexcept { failures_.push_back(state); }

unsigned Upcalls::run_deferred() noexcept {
  unsigned events = 0;
  for (; !messages_.empty(); ++events) {
    const PooledMessage message = messages_.front();
    messages_.pop_front();
    deliver(message.bytes());
    BufferPool::give_back(*message.buffer);
  }
  for (const auto& [device, buffer] : withheld_) device->repost(*buffer);
  withheld_.clear();
  for (; !failures_.empty(); ++events) listener_.on_failure(failures_.pop_front()->connection());
  for (; !completions_.empty(); ++events) completions_.pop_front()->retire();
  return events;
}

}  // namespace roceway::endpoint
