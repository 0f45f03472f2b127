// Counts by which the diagnosis of hangs tells a rank that moves from one that tests or waits.
#pragma once

#include <cstdint>

namespace roceway::protocol::rma {

class Activity {
 public:
  // A window has sent a control message, or has taken a lock in shared memory.
  void on_move() noexcept { ++moves_; }
  // A window has polled without waiting for a call of another rank.
  void on_test() noexcept { ++tests_; }

  [[nodiscard]] std::uint64_t moves() const noexcept { return moves_; }
  [[nodiscard]] std::uint64_t tests() const noexcept { return tests_; }

 private:
  std::uint64_t moves_ = 0;
  std::uint64_t tests_ = 0;
};

}  // namespace roceway::protocol::rma
