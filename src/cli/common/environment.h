// What the user's environment and Open MPI's parameter files hold when `roceway` starts.
#pragma once

#include <string>

#include "base/settings/parameter_files.h"
#include "base/settings/setting_sources.h"

namespace roceway::cli {

// The value of an environment variable, or empty if it is not set.
[[nodiscard]] std::string variable(const std::string& name);

// The folders of the Open MPI that Roceway was built for, unless the environment moves them.
[[nodiscard]] OpenMpiFolders open_mpi_folders();

// All the values that a rank would be given if it were started here with this environment.
[[nodiscard]] GivenValues given_values();

}  // namespace roceway::cli
