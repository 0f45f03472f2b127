// The settings that the ranks of a job would have, if it were started from here.
#pragma once

#include "cli/environment.h"

namespace roceway::cli {

// Throws Error where a rank would.
[[nodiscard]] inline Settings job_settings() {
  Settings settings;
  for (const auto& [setting, value, source] : settings_in_force()) {
    apply_setting(settings, *setting, source, value);
  }
  return settings;
}

}  // namespace roceway::cli
