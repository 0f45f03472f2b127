// What the user's environment holds when `roceway` starts.
#pragma once

#include <string>
#include <vector>

#include "base/settings.h"

namespace roceway::cli {

// Empty if it is not set.
[[nodiscard]] std::string variable(const std::string& name);

// "pml_roceway_eager_limit", and the variable that sets it: "OMPI_MCA_pml_roceway_eager_limit".
[[nodiscard]] std::string parameter_name(const Setting& setting);
[[nodiscard]] std::string parameter_variable(const Setting& setting);

struct SettingInForce {
  const Setting* setting;
  std::string value;
  std::string source;  // The variable that gave the value. Empty for the default.
};

// Every setting, as an MPI job started from here would have it: the MCA parameter beats the
// ROCEWAY_* variable. Throws Error where a rank would.
[[nodiscard]] std::vector<SettingInForce> settings_in_force();

}  // namespace roceway::cli
