// The one descriptor on which a program sleeps until its interface has something to do.
#pragma once

#include <vector>

#include "base/os/descriptor.h"
#include "progress/wakeups.h"

namespace roceway::uct {

// An epoll set that watches the devices' own descriptors, so a packet wakes the program with no
// thread in between. The keeper watches them too, and signals if it gets there first.
class EventDescriptor {
 public:
  // Throws Error.
  EventDescriptor();

  [[nodiscard]] int get() const noexcept { return poller_.get(); }
  // Forgets earlier events. The descriptor becomes readable at one of `wakeups`, or at a signal.
  void arm(const Wakeups& wakeups) noexcept;
  // Makes the descriptor readable, if it has been armed since the last signal.
  void signal() noexcept;

 private:
  enum class State : std::uint8_t { kIdle, kArmed, kSignalled };

  void watch(const std::vector<pollfd>& descriptors) noexcept;

  Descriptor poller_;
  Descriptor eventfd_;
  Descriptor timer_;
  std::vector<pollfd> watched_;
  Instant deadline_ = kNever;
  State state_ = State::kIdle;
};

}  // namespace roceway::uct
