// Flows of real engines that meet at one port of a simulated switch.
#pragma once

#include <string>
#include <vector>

#include "base/settings/congestion_control.h"
#include "device/work.h"
#include "test/sim/network.h"

namespace roceway::test {

struct Crowd {
  CongestionControl algorithm = CongestionControl::kAuto;
  std::size_t flows = 2;
  device::WorkKind kind = device::WorkKind::kWrite;  // Or kRead, by the receiver.
  bool extensions = true;
  sim::Queue port{};
  // The flows start one after another over this time, so that they do not start out equal.
  Duration joining{};
  Duration duration{};
  Duration tcp_for{};  // A TCP flow shares the port from the start for so long.
  double loss = 0;     // The chance that any frame is lost.
  std::uint64_t seed = 1;
};

struct History {
  struct Interval {
    std::vector<double> rates;  // The rate of each flow's payload, as parts of the port's rate.
    double longest_queue = 0;   // Bytes.
    std::uint64_t drops = 0;
    double tcp = 0;  // The TCP flow's rate, as a part of the port's.
  };
  struct Summary {
    double fairness = 0;  // Jain's index.
    double goodput = 0;   // As a part of the port's rate.
    double longest_queue = 0;
    std::uint64_t drops = 0;
    double tcp = 0;
  };

  Duration duration{};
  std::vector<Interval> intervals;

  [[nodiscard]] Summary last_third() const;
};

[[nodiscard]] History run(const Crowd& crowd);

// An SVG picture with a row for each history: the rates, and beside them the queue.
[[nodiscard]] std::string plot(const std::string& title, const std::vector<History>& histories);

}  // namespace roceway::test
