// A TCP connection in a simulated queue: NewReno with selective acknowledgements and endless data.
#pragma once

#include <algorithm>
#include <deque>

#include "test/sim/network.h"

namespace roceway::test {

// The connection is the process of a host of its own, and puts its segments straight into `port`.
class Reno {
 public:
  static constexpr double kSegment = 4096;

  Reno(sim::Network& network, sim::Queue& port) : network_{network}, port_{port} {
    sim::Host& host = network.add_host();
    host.step = [this] { return step(), false; };
    host.add_wakeups = [this](Wakeups& wakeups) {
      if (!flight_.empty()) wakeups.at(flight_.front().answered);
    };
  }

  void set_sending(bool sending) noexcept { sending_ = sending; }
  // Bytes, since the last call.
  [[nodiscard]] double take_delivered() noexcept { return std::exchange(delivered_, 0); }

 private:
  struct Segment {
    Instant sent;
    Instant answered;  // When the segment is acknowledged, or a later segment shows it to be lost.
    bool lost = false;
  };

  void step() {
    const Instant now = network_.now();
    for (; !flight_.empty() && flight_.front().answered <= now; flight_.pop_front()) {
      const Segment& segment = flight_.front();
      if (!segment.lost) {
        delivered_ += kSegment;
        window_ += last_cut_ == Instant{} ? 1 : 1 / window_;
      } else if (segment.sent > last_cut_) {
        window_ = std::max(2.0, window_ / 2);
        last_cut_ = now;
      }
    }
    while (sending_ && static_cast<double>(flight_.size() + 1) <= window_) send(now);
  }

  void send(Instant now) {
    constexpr double kFrame = kSegment + 64;
    const bool lost = port_.length(now) + kFrame > static_cast<double>(port_.limit);
    const Duration takes{static_cast<Duration::rep>(kFrame * 1e9 / port_.rate)};
    if (!lost) port_.empty_at = std::max(port_.empty_at, now) + takes;
    // Without jitter, two flows that acknowledgements clock lock into phase, and one takes all
    // losses.
    const Duration jitter{network_.generator()() % static_cast<std::uint64_t>(2 * takes.count())};
    flight_.push_back({now, port_.empty_at + network_.options.latency + jitter, lost});
  }

  sim::Network& network_;
  sim::Queue& port_;
  std::deque<Segment> flight_;
  double window_ = 10;
  double delivered_ = 0;
  Instant last_cut_{};
  bool sending_ = false;
};

}  // namespace roceway::test
