#include "progress/lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

namespace roceway {

void Lock::sleep_until_free() noexcept {
  // unlock() has no fence, so it may just miss a new sleeper.
  constexpr timespec kLongestSleep{0, 2'000'000};
  ++sleepers_;
  while (state_.exchange(kHeld, std::memory_order_acquire) != kFree) {
    syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kHeld, &kLongestSleep, nullptr, 0);
  }
  --sleepers_;
  owner_.store(__builtin_thread_pointer(), std::memory_order_relaxed);
  tsan::acquire(this);
}

void Lock::wake_one() noexcept {
  syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
}

}  // namespace roceway
