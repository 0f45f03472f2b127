// The address ranges whose pages have lately been given up, for those who cache registrations.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace roceway::device {

// The log is written while a thread waits in munmap or free, so it takes no lock and does not
// allocate. A reader that has fallen too far behind must assume the worst.
class UnmapLog {
 public:
  void record(std::uint64_t start, std::size_t size) noexcept {
    const std::uint64_t number = count_++;
    Entry& entry = entries_[number % kSize];
    entry.start = start;
    entry.end = start + size;
    entry.number = number + 1;
  }

  // Calls `forget(start, end)` for what was recorded since `seen`, and moves `seen` on.
  template <typename Forget>
  void read(std::uint64_t& seen, Forget forget) const {
    for (const std::uint64_t count = count_; seen != count; ++seen) {
      const Entry& entry = entries_[seen % kSize];
      const bool written = entry.number == seen + 1;
      const std::uint64_t start = entry.start;
      const std::uint64_t end = entry.end;
      if (!written || count_ - seen > kSize) {
        seen = count;
        forget(std::uint64_t{0}, ~std::uint64_t{0});
        return;
      }
      forget(start, end);
    }
  }

 private:
  static constexpr std::size_t kSize = 1024;

  struct Entry {
    std::atomic<std::uint64_t> start{0};
    std::atomic<std::uint64_t> end{0};
    std::atomic<std::uint64_t> number{0};
  };

  std::atomic<std::uint64_t> count_{0};
  std::array<Entry, kSize> entries_{};
};

}  // namespace roceway::device
