// The stack's recursive lock: the three-state futex mutex of Drepper's "Futexes Are Tricky", with
// an owner and a depth.
//
// The lock is not the C library's because a send and a receive take it about three times in some
// 2,900 instructions. With glibc 2.36 on x86-64, an uncontended lock and unlock is 22 instructions
// here, 87 with std::recursive_mutex, and 80 with std::mutex and the same owner and depth. Those
// two also add 5 to 15 ns to a trip through shared memory that takes about 300 ns.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/os/thread_sanitizer.h"

namespace roceway {

class Lock {
 public:
  [[nodiscard]] bool try_lock() noexcept {
    const void* const self = __builtin_thread_pointer();
    if (State state = State::kFree;
        state_.compare_exchange_strong(state, State::kHeld, std::memory_order_acquire)) [[likely]] {
      owner_.store(self, std::memory_order_relaxed);
      tsan::acquire(this);
      return true;
    }
    if (owner_.load(std::memory_order_relaxed) != self) return false;
    ++depth_;
    return true;
  }
  void lock() noexcept {
    if (!try_lock()) sleep_until_free();
  }
  void unlock() noexcept {
    if (depth_ != 0) [[unlikely]] {
      --depth_;
      return;
    }
    tsan::release(this);
    owner_.store(nullptr, std::memory_order_relaxed);
    if (state_.exchange(State::kFree, std::memory_order_release) == State::kContended)
        [[unlikely]] {
      wake_one();
    }
  }

 private:
  enum class State : std::uint32_t {
    kFree,
    kHeld,
    kContended,  // The lock is held, and another thread may be asleep on the futex.
  };

  [[gnu::cold]] void sleep_until_free() noexcept;
  [[gnu::cold]] void wake_one() noexcept;

  std::atomic<State> state_{State::kFree};
  unsigned depth_ = 0;  // Times that the owner has taken the lock again.
  std::atomic<const void*> owner_{nullptr};
};

}  // namespace roceway
