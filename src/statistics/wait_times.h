// How long a rank has run, and how much of that it has waited in MPI.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/counters/counter.h"
#include "base/time.h"

namespace roceway::statistics {

// The first part of each wait. A message that was on its way already arrives within it.
inline constexpr Duration kBriefWait = 50us;

// The times of one rank, or the sums of several.
struct TimeSpent {
  std::uint64_t running = 0;  // Nanoseconds.
  std::uint64_t waiting = 0;

  void operator+=(const TimeSpent& other) noexcept {
    running += other.running;
    waiting += other.waiting;
  }
  // A wait is booked a little late, so over a short time `waiting` may be the larger.
  [[nodiscard]] double share() const noexcept {
    if (running == 0) return 0;
    return std::min(1.0, static_cast<double>(waiting) / static_cast<double>(running));
  }
};

// All times are in nanoseconds. Other processes read them in place.
struct WaitTimes {
  Counter start;  // The start of the run, on the steady clock. It is 0 during MPI_Init.
  Counter end;    // The call of MPI_Finalize, on that clock. It is 0 until then.
  Counter total;
  Counter brief;      // Of the total, what lay within kBriefWait of a wait's start.
  Counter receiving;  // Of the rest, what passed while a large message was coming in.
  Counter current;    // How long the wait has lasted that the rank is in.

  [[nodiscard]] static std::uint64_t stamp(Instant time) noexcept {
    return static_cast<std::uint64_t>(time.time_since_epoch().count());
  }
  void restart() noexcept {
    for (Counter* const each : {&start, &end, &total, &brief, &receiving, &current}) each->set(0);
  }
  // The time in MPI_Finalize counts as a wait.
  [[nodiscard]] TimeSpent spent(Instant now) const noexcept {
    const auto since = [now](std::uint64_t then) {
      return then == 0 ? 0 : stamp(now) - std::min(then, stamp(now));
    };
    return {since(start.value()), total.value() + since(end.value())};
  }
};

}  // namespace roceway::statistics
