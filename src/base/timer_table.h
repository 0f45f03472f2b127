// The timers of one state machine. Its enum names them, gives the reason for each, and ends with
// kCount.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "base/time.h"

namespace roceway {

template <typename Timer>
class TimerTable {
 public:
  TimerTable() noexcept { deadlines_.fill(kNever); }

  void set(Timer timer, Instant deadline) noexcept { deadlines_[index(timer)] = deadline; }
  void stop(Timer timer) noexcept { set(timer, kNever); }

  // kNever for a timer that is stopped.
  [[nodiscard]] Instant deadline(Timer timer) const noexcept { return deadlines_[index(timer)]; }
  [[nodiscard]] bool is_running(Timer timer) const noexcept { return deadline(timer) != kNever; }
  [[nodiscard]] bool is_due(Timer timer, Instant now) const noexcept {
    return deadline(timer) <= now;
  }
  [[nodiscard]] Instant earliest() const noexcept { return std::ranges::min(deadlines_); }

 private:
  static constexpr std::size_t index(Timer timer) noexcept {
    return static_cast<std::size_t>(timer);
  }

  std::array<Instant, index(Timer::kCount)> deadlines_;
};

}  // namespace roceway
