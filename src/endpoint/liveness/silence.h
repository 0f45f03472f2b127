// Decides what a peer's silence means. The classifier does no I/O, and counts only the time that it
// is given, so time in which this process itself was stopped need not count.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/time.h"
#include "fabric/liveness/prober.h"

namespace roceway::endpoint {

enum class Fault : std::uint8_t {
  kNone,
  kDead,
  kRefused,   // The peer is silent and its TCP port is refused, which a firewall does too.
  kShortage,  // The peer is silent, and this process lacks the means to probe why.
  kUnreachable,
  kUdpBlocked,
  kNoRoute,
  kReset,
  kDevice,
};

// Whether a peer that was free to leave has likely done so.
constexpr bool may_have_ended(Fault fault) noexcept {
  return fault == Fault::kDead || fault == Fault::kRefused;
}

class SilenceClassifier {
 public:
  // The interval at which a busy connection looks for stalls.
  static constexpr Duration kTick = 100ms;

  struct Actions {
    bool probe = false;       // Probe the peer's kernel anew.
    bool warn = false;        // Warn that the peer is stopped, once for each silence.
    bool is_stopped = false;  // The peer has been stopped for long enough to warrant a warning.
    Fault fault = Fault::kNone;
  };

  // The peer has shown that a path to it works.
  void on_progress() noexcept { *this = SilenceClassifier{}; }
  // Forgets the silence so far, but not that the user was warned.
  void suspend() noexcept { warned_ = std::exchange(*this, SilenceClassifier{}).warned_; }

  // `presence` is the latest answer to a liveness probe, and kAsking before the first answer.
  [[nodiscard]] Actions on_tick(Duration elapsed, fabric::Presence presence,
                                Duration limit) noexcept {
    using fabric::Presence;
    if (presence == Presence::kGone) return {.fault = Fault::kDead};
    if (presence == Presence::kStopped || presence == Presence::kListening) {
      stopped_ += elapsed;
      const bool is_stopped = stopped_ >= std::min<Duration>(limit, kWarnAfter);
      const bool warn = is_stopped && !std::exchange(warned_, true);
      // An answer that merely takes a moment must not keep the limit from ever being reached.
      if (stopped_ >= kReallyStopped) silent_ = {};
      // A probe that waits in the peer's accept queue is answered when the peer runs again. A probe
      // of the listener is not, and so must be repeated.
      if (presence == Presence::kListening) return {probe_is_due(elapsed), warn, is_stopped};
      if (stopped_ >= kReallyStopped) until_probe_ = {};
      return {false, warn, is_stopped};
    }
    stopped_ = {};
    silent_ += elapsed;
    const bool probe = probe_is_due(elapsed);
    if (presence != Presence::kAsking || probe) verdict_ = verdict_for(presence);
    if (silent_ >= limit) return {.fault = verdict_};
    return {.probe = probe};
  }

 private:
  // The silence before the first liveness probe, and the time between the later probes.
  static constexpr Duration kFirstProbe = 250ms;
  static constexpr Duration kProbeInterval = 1s;
  // A peer that has seemed stopped for this long is taken to be stopped, and not merely slow to
  // answer. Its silence so far then no longer counts towards the limit.
  static constexpr Duration kReallyStopped = 1s;
  // The user is warned of a peer that has been stopped for this long, or for the limit if that is
  // less.
  static constexpr Duration kWarnAfter = 5s;

  static constexpr Fault verdict_for(fabric::Presence presence) noexcept {
    switch (presence) {
      case fabric::Presence::kRunning:
        return Fault::kUdpBlocked;
      case fabric::Presence::kRefused:
        return Fault::kRefused;
      case fabric::Presence::kUnasked:
        return Fault::kShortage;
      default:
        return Fault::kUnreachable;
    }
  }
  [[nodiscard]] bool probe_is_due(Duration elapsed) noexcept {
    until_probe_ -= elapsed;
    if (until_probe_ > Duration{}) return false;
    until_probe_ = kProbeInterval;
    return true;
  }

  Duration silent_{};
  Duration stopped_{};
  Duration until_probe_ = kFirstProbe;
  Fault verdict_ = Fault::kUnreachable;  // The fault if the silence lasts.
  bool warned_ = false;
};

}  // namespace roceway::endpoint
