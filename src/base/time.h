// Time as the state machines take it: an argument, never read from a clock of their own.
#pragma once

#include <chrono>
#include <ctime>

namespace roceway {

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using namespace std::chrono_literals;

// The deadline of something that is not due at all.
inline constexpr Instant kNever = Instant::max();

constexpr double in_seconds(Duration time) noexcept {
  return std::chrono::duration<double>{time}.count();
}
constexpr timespec to_timespec(Duration time) noexcept { return {time / 1s, (time % 1s).count()}; }

// The source of time for code that drives state machines. A simulation brings its own.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Instant now() const noexcept = 0;
  // What the wall clock, on which hosts agree, is ahead of this clock.
  [[nodiscard]] virtual Duration wall_offset() const noexcept { return {}; }
};

}  // namespace roceway
