// One thread may complete a request for which another waits. Open MPI orders the two by atomics,
// which ThreadSanitizer cannot see in a program that was built with it. These annotations tell the
// sanitizer of that order.
#pragma once

#include "base/os/thread_sanitizer.h"

namespace roceway::mca {

inline char completions;  // Only its address is used.

// Lives while a request is completed.
class Completing {
 public:
  Completing() noexcept {
    if (tsan::is_present()) begin();
  }
  Completing(const Completing&) = delete;
  Completing& operator=(const Completing&) = delete;
  ~Completing() {
    if (tsan::is_present()) end();
  }

 private:
  [[gnu::cold]] static void begin() noexcept;
  [[gnu::cold]] static void end() noexcept;
};

inline void after_wait() noexcept { tsan::acquire(&completions); }

// A communicator's modules are made by whichever thread polls, while its own thread waits in Open
// MPI. This call ends their making, and after_wait() comes before their use.
inline void after_making_module() noexcept { tsan::release(&completions); }

}  // namespace roceway::mca
