// The settings that a rank would have, if it were started here.
#pragma once

#include <string>
#include <vector>

#include "base/settings/setting_sources.h"

namespace roceway::cli {

struct JobSettings : ResolvedSettings {
  std::vector<std::string> warnings;  // Each is about a value that is given and has no effect.
};

// Throws Error only if the interfaces cannot be listed.
[[nodiscard]] JobSettings job_settings();

// A warning for each ROCEWAY_* variable that has another value than the one in force.
[[nodiscard]] std::vector<std::string> overruled_variables(const ResolvedSettings& resolved);

}  // namespace roceway::cli
