#include "progress/lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cassert>
#include <ctime>

namespace roceway {

void Lock::sleep_until_free() noexcept {
  // A thread that is woken may never return from a signal handler, and then wakes no other sleeper.
  constexpr timespec kLongestSleep{1, 0};
  // A thread that wakes cannot know whether others still sleep, so it leaves the lock contended.
  while (state_.exchange(State::kContended, std::memory_order_acquire) != State::kFree) {
    syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, State::kContended, &kLongestSleep, nullptr, 0);
  }
  assert(depth_ == 0 && owner_ == nullptr);
  owner_.store(__builtin_thread_pointer(), std::memory_order_relaxed);
  tsan::acquire(this);
}

void Lock::wake_one() noexcept {
  syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
}

}  // namespace roceway
