// `roceway check`: measures every path between the hosts that a launcher has started it on.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/settings/settings.h"
#include "check/findings/findings.h"
#include "fabric/survey/switch_port.h"

namespace roceway::check {

struct Report {
  Fabric fabric;
  std::uint32_t rounds = 0;
  std::vector<Finding> findings;
  Duration time{};

  [[nodiscard]] bool has_fault() const noexcept;
};

struct Setup {
  // What a rank of a job would make of its settings on this host.
  Settings settings;
  std::string problem;  // Why the settings would stop such a rank, if so.
  std::vector<std::string> warnings;

  fabric::SwitchPorts switches;
  std::optional<std::uint32_t> rounds;  // As for choose_turns().
};

// Both functions are called on rank 0 only.
struct Observer {
  std::function<void(const std::string&)> on_progress;
  std::function<void(const Report&)> on_report;
};

// Runs the check. One rank of each host takes part, and the others wait. Throws Error.
void run_check(const Setup& setup, const Thresholds& thresholds, const Observer& observer);

}  // namespace roceway::check
