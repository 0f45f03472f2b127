// Spaces packets out to a rate.
#pragma once

#include <algorithm>
#include <cstddef>

#include "congestion/controller.h"

namespace roceway::congestion {

class Pacer {
 public:
  // A sender that comes this much late catches up, and one that was idle may burst as long.
  static constexpr Duration kSlack = 50us;

  // Nothing is to be sent before this.
  [[nodiscard]] Instant ready_at() const noexcept { return ready_at_; }

  void on_sent(Instant now, std::size_t bytes, double rate) noexcept {
    if (rate >= kLineRate) [[likely]] {
      return;
    }
    const Duration takes{static_cast<Duration::rep>(static_cast<double>(bytes) * 1e9 / rate)};
    ready_at_ = std::max(ready_at_, now - kSlack) + takes;
  }

 private:
  Instant ready_at_{};
};

}  // namespace roceway::congestion
