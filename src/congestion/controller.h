// What every congestion controller is told, and the two limits with which it answers.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>

#include "base/time.h"

namespace roceway::congestion {

// In bytes a second. No engine is this fast, so a flow that may go at this rate is not paced.
inline constexpr double kLineRate = 100e9 / 8;
inline constexpr std::size_t kOpenWindow = std::numeric_limits<std::size_t>::max() / 2;
// A receiver tells of marked packets at most this often.
inline constexpr Duration kNotificationInterval = 50us;

constexpr double megabits(double each_second) noexcept { return each_second * 1e6 / 8; }

// The answer to a packet.
struct Sample {
  Instant sent;
  // The round trip less the time at either host, which includes any time that it did not run. It is
  // unknown if one of the two packets came without the kernel's time of arrival.
  std::optional<Duration> in_fabric;
};

// Governs one direction of one connection. A controller starts with no limits, and this base class
// never sets any.
class Controller {
 public:
  virtual ~Controller() = default;

  // `in_flight` includes these bytes.
  virtual void on_sent(Instant /*now*/, std::size_t /*bytes*/, std::size_t /*in_flight*/) noexcept {
  }
  virtual void on_sample(Instant /*now*/, const Sample& /*sample*/) noexcept {}
  // A switch has marked packets of this flow with ECN.
  virtual void on_notification(Instant /*now*/) noexcept {}
  virtual void on_loss(std::size_t /*bytes*/) noexcept {}
  // Whether the controller has found other traffic at the bottleneck, and fights for a share.
  [[nodiscard]] virtual bool competes() const noexcept { return false; }

  [[nodiscard]] std::size_t window() const noexcept { return window_; }
  [[nodiscard]] double rate() const noexcept { return rate_; }

 protected:
  std::size_t window_ = kOpenWindow;
  double rate_ = kLineRate;
};

}  // namespace roceway::congestion
