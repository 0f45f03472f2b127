// Writes variables as scripts that set them.
#pragma once

#include <span>
#include <string>

#include "cli/run/launch.h"

namespace roceway::cli {

// A script for a POSIX shell.
[[nodiscard]] std::string shell_script(std::span<const Variable> variables);

// A module file in Tcl, which Environment Modules and Lmod both read.
[[nodiscard]] std::string module_file(std::span<const Variable> variables);

}  // namespace roceway::cli
