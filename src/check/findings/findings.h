// What a check's measurements mean, in words. These functions do no I/O.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/results.h"

namespace roceway::check {

struct Thresholds {
  // Bytes a second. If it is not given, the floor comes from the links' speed.
  std::optional<double> least_bandwidth;
};

struct Finding {
  std::string kind;                  // One word, for programs.
  bool is_fault = true;              // Otherwise a warning: jobs will run, if not at their best.
  std::string rail{};                // Empty if the finding concerns no rail.
  std::vector<std::string> hosts{};  // The hosts to look at.
  std::string text{};
  std::string remedy{};
};

// The paths that seem slow or lossy, or carried no RoCE, and so are measured again.
[[nodiscard]] std::vector<Path> suspects(const Fabric& fabric, const Thresholds& thresholds);
// Merges a path's second measurement into its first. The losses add up, the better speed counts,
// and a failure in either pass is kept.
void add_second_pass(Fabric& fabric, const Measurement& second);

// All findings, with the faults first.
[[nodiscard]] std::vector<Finding> diagnose(const Fabric& fabric, const Thresholds& thresholds);

}  // namespace roceway::check
