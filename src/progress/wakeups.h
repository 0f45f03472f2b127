// What a stack that has nothing to do waits for: descriptors, and a deadline. Each layer adds its
// own, and whoever sleeps on the stack's behalf polls them.
#pragma once

#include <poll.h>

#include <algorithm>
#include <vector>

#include "base/time.h"

namespace roceway {

struct Wakeups {
  std::vector<pollfd> descriptors;
  Instant deadline = kNever;

  void when_readable(int descriptor) { descriptors.push_back({descriptor, POLLIN, 0}); }
  void at(Instant when) noexcept { deadline = std::min(deadline, when); }
  void at_once() noexcept { deadline = Instant{}; }
};

}  // namespace roceway
