// Which flows to try when a path is silent, and how often a rank may try them. No I/O is done here.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.h"
#include "device/work.h"

namespace roceway::endpoint {

// The two directions are hashed apart, so a ping and its pong prove a flow of each end.
struct FlowPair {
  std::uint8_t out = 0;
  std::uint8_t back = 0;
  bool operator==(const FlowPair&) const = default;
};

// Goes through all pairs of flows. One scan pings on each flow of both ends once.
class FlowScan {
 public:
  // With one of two routes dead, one pair in four works, and a scan finds such a pair 99 times in
  // 100.
  static constexpr unsigned kPings = device::kFlows;

  [[nodiscard]] FlowPair next() noexcept {
    ++tried_;
    return {static_cast<std::uint8_t>(tried_ % device::kFlows),
            static_cast<std::uint8_t>((tried_ + tried_ / device::kFlows * 7) % device::kFlows)};
  }

 private:
  std::uint8_t tried_ = 0;
};

// Silence mostly means that a peer has not run, and then scans only add to what it has to read. So
// a rank has few scans for all of its peers, until a scan has shown that a route is dead.
class ScanBudget {
 public:
  // A path on which nothing depends leaves half of the burst to the others.
  [[nodiscard]] bool take(Instant now, bool urgent) noexcept {
    if (urgent && now < free_until_) return true;
    full_at_ = std::max(full_at_, now);
    if (full_at_ + kInterval > now + kInterval * (urgent ? kBurst : kBurst / 2)) return false;
    full_at_ += kInterval;
    return true;
  }
  void on_flow_lost(Instant now) noexcept { free_until_ = now + kAlarm; }

 private:
  // The budget is a token bucket of kBurst scans, which gains one in each kInterval.
  static constexpr int kBurst = 8;
  static constexpr Duration kInterval = 1s;
  // After a flow was found dead, urgent scans are free for this long.
  static constexpr Duration kAlarm = 2s;

  Instant full_at_{};
  Instant free_until_{};
};

}  // namespace roceway::endpoint
