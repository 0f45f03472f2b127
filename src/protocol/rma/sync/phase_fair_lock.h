// A readers-writer lock in shared memory, which its users take without the help of any other rank.
#pragma once

#include <atomic>
#include <cstdint>

namespace roceway::protocol::rma {

// The phase-fair ticket lock of Brandenburg and Anderson. A reader does not pass a writer that
// waits, and when a writer leaves, all readers that wait go in. It starts as zeros. `wait` is given
// a condition, and returns when that holds.
class PhaseFairLock {
 public:
  template <typename Wait>
  void lock_shared(const Wait& wait) {
    const std::uint32_t writer = readers_in_.fetch_add(kReader) % kReader;
    if (writer != 0) wait([&] { return readers_in_.load() % kReader != writer; });
  }
  void unlock_shared() noexcept { readers_out_.fetch_add(kReader); }

  template <typename Wait>
  void lock(const Wait& wait) {
    const std::uint32_t ticket = writers_in_.fetch_add(1);
    wait([&] { return writers_out_.load() == ticket; });
    const std::uint32_t readers = readers_in_.fetch_add(kWriter | (ticket & kPhase));
    wait([&] { return readers_out_.load() == readers; });
  }
  void unlock() noexcept {
    readers_in_.fetch_and(~(kWriter | kPhase));
    writers_out_.store(writers_out_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

 private:
  // The low bits of `readers_in_` say that a writer holds the lock or is next, and tell that writer
  // from the following one.
  static constexpr std::uint32_t kPhase = 1;
  static constexpr std::uint32_t kWriter = 2;
  static constexpr std::uint32_t kReader = 4;

  std::atomic<std::uint32_t> readers_in_;
  std::atomic<std::uint32_t> readers_out_;
  std::atomic<std::uint32_t> writers_in_;
  std::atomic<std::uint32_t> writers_out_;
};

}  // namespace roceway::protocol::rma
