// What a check's measurements mean, in words. It looks only at what it is given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/results.h"

namespace roceway::check {

struct Thresholds {
  // Bytes a second. Without it, the floor comes from the links' speed.
  std::optional<double> least_bandwidth;
};

struct Finding {
  std::string kind;                  // One word, for programs.
  bool is_fault = true;              // Otherwise a warning: jobs will run, if not at their best.
  std::string rail{};                // Empty if it concerns none.
  std::vector<std::string> hosts{};  // Those to look at.
  std::string text{};
  std::string remedy{};
};

// Those that seem slow or lossy, or carried no RoCE, and so are measured again.
[[nodiscard]] std::vector<Path> suspects(const Fabric& fabric, const Thresholds& thresholds);
// The losses add up, and the better speed counts. A failure of either look is kept.
void add_second_pass(Fabric& fabric, const Measurement& second);

// Faults first.
[[nodiscard]] std::vector<Finding> diagnose(const Fabric& fabric, const Thresholds& thresholds);

}  // namespace roceway::check
