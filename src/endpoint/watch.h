// Decides what a peer's silence means. It does no I/O, and counts only the time that it is given,
// so time in which this process itself was stopped need not count.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.h"
#include "fabric/sentry.h"

namespace roceway::endpoint {

enum class Fault : std::uint8_t {
  kNone,
  kDead,
  kUnreachable,
  kUdpBlocked,
  kNoRoute,
  kReset,
  kDevice,
};

class Watch {
 public:
  static constexpr Duration kTick = 100ms;

  struct Orders {
    bool ask = false;   // The peer's kernel, anew.
    bool warn = false;  // That the peer is stopped. Once for each silence.
    Fault fault = Fault::kNone;
  };

  // The peer has shown that a path to it works.
  void on_progress() noexcept { *this = Watch{}; }

  // `presence` is the latest answer to an `ask`, and kAsking before the first.
  [[nodiscard]] Orders on_tick(Duration elapsed, fabric::Presence presence,
                               Duration limit) noexcept {
    using fabric::Presence;
    if (presence == Presence::kGone) return {.fault = Fault::kDead};
    if (presence == Presence::kStopped) {
      const Duration patience = std::min<Duration>(limit, kWarnAfter);
      const bool warn = stopped_ < patience && stopped_ + elapsed >= patience;
      stopped_ += elapsed;
      // An answer that merely takes a moment must not keep the limit from ever being reached.
      if (stopped_ >= kReallyStopped) silent_ = next_question_ = {};
      return {.warn = warn};
    }
    stopped_ = {};
    silent_ += elapsed;
    if (presence != Presence::kAsking || silent_ >= next_question_) {
      running_ = presence == Presence::kRunning;
    }
    if (silent_ >= limit) return {.fault = running_ ? Fault::kUdpBlocked : Fault::kUnreachable};
    const bool ask = silent_ >= next_question_;
    if (ask) next_question_ = silent_ + kQuestionInterval;
    return {.ask = ask};
  }

 private:
  static constexpr Duration kFirstQuestion = 250ms;
  static constexpr Duration kQuestionInterval = 1s;
  static constexpr Duration kReallyStopped = 1s;
  static constexpr Duration kWarnAfter = 5s;

  Duration silent_{};
  Duration stopped_{};
  Duration next_question_ = kFirstQuestion;
  bool running_ = false;
};

}  // namespace roceway::endpoint
