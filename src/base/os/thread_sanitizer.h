// Tells ThreadSanitizer how our threads are ordered, in a program that was built with it. It sees
// the calls of memcpy, malloc and the like that an ordinary Roceway makes, but not its atomics.
#pragma once

namespace roceway::tsan {

// Both functions are null in a program without ThreadSanitizer.
[[gnu::weak]] void runtime_acquire(void* object) noexcept asm("__tsan_acquire");
[[gnu::weak]] void runtime_release(void* object) noexcept asm("__tsan_release");

[[nodiscard]] inline bool is_present() noexcept { return runtime_acquire != nullptr; }

// What a thread did before release() precedes what another does after a later acquire().
inline void release(void* object) noexcept {
  if (runtime_release != nullptr) [[unlikely]] {
    runtime_release(object);
  }
}

inline void acquire(void* object) noexcept {
  if (is_present()) [[unlikely]] {
    runtime_acquire(object);
  }
}

}  // namespace roceway::tsan
