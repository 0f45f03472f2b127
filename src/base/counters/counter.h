// A number that one thread at a time writes, and that any thread or process may read.
#pragma once

#include <atomic>
#include <cstdint>

namespace roceway {

// The writer holds the lock of the stack that it counts for. So an update is a plain load and
// store, and not a locked instruction.
class Counter {
 public:
  [[nodiscard]] std::uint64_t value() const noexcept {
    return value_.load(std::memory_order_relaxed);
  }
  void set(std::uint64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
  void operator+=(std::uint64_t amount) noexcept { set(value() + amount); }
  void operator-=(std::uint64_t amount) noexcept { set(value() - amount); }
  void operator++() noexcept { *this += 1; }

 private:
  std::atomic<std::uint64_t> value_{0};
};

}  // namespace roceway
