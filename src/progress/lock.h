// A recursive lock that costs one atomic instruction while nobody else wants it. Every
// MPI call takes it, and the C library's takes ten times the instructions.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/os/thread_sanitizer.h"

namespace roceway {

class Lock {
 public:
  [[nodiscard]] bool try_lock() noexcept {
    const void* const self = __builtin_thread_pointer();
    if (std::uint32_t state = kFree;
        state_.compare_exchange_strong(state, kHeld, std::memory_order_acquire)) [[likely]] {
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
    // An atomic instruction would wait for what was just written to a peer's shared memory.
    state_.store(kFree, std::memory_order_release);
    if (sleepers_.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      wake_one();
    }
  }

 private:
  static constexpr std::uint32_t kFree = 0;
  static constexpr std::uint32_t kHeld = 1;

  [[gnu::cold]] void sleep_until_free() noexcept;
  [[gnu::cold]] void wake_one() noexcept;

  std::atomic<std::uint32_t> state_{kFree};
  std::atomic<std::uint32_t> sleepers_{0};
  std::atomic<const void*> owner_{nullptr};
  unsigned depth_ = 0;  // Times that the owner has taken it again.
};

}  // namespace roceway
