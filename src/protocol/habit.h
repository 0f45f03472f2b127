// Whether the program tends to compute while its large messages are under way.
#pragma once

#include <cstdint>
#include <utility>

#include "base/time.h"

namespace roceway::protocol {

// Each look of the keeper costs the program tens of microseconds. So it stays away from one that
// has long been waiting for every large message at once, and comes at once to one that did not wait
// for the last.
class Habit {
 public:
  enum class Need : std::uint8_t { kNone, kNear, kSoon };

  // A request that is not `open` has finished, but its data may still wait for a window.
  [[nodiscard]] Need on_post(Instant now, bool open) noexcept {
    posted_ = now;
    open_ |= open;
    if (open && std::exchange(left_open_, false)) return Need::kSoon;
    if (prompt_ == kEnoughPrompt) return Need::kNone;
    ++prompt_;
    return Need::kNear;
  }

  [[nodiscard]] bool awaits_poll() const noexcept { return posted_ != Instant{}; }
  void on_poll(Instant now) noexcept {
    const bool open = std::exchange(open_, false);
    if (now - std::exchange(posted_, {}) > kAbsence) on_absence(open);
  }
  void on_absence(bool open) noexcept {
    prompt_ = 0;
    left_open_ |= open;
  }

 private:
  static constexpr Duration kAbsence = 250us;
  static constexpr unsigned kEnoughPrompt = 64;

  Instant posted_{};
  unsigned prompt_ = 0;  // Posts since the last absence.
  bool open_ = false;
  bool left_open_ = false;
};

}  // namespace roceway::protocol
