// Finds the variables that a launcher would set in the ranks, over those that it has inherited.
#pragma once

#include <string>
#include <vector>

#include "cli/run/launcher_options.h"

namespace roceway::cli {

inline constexpr const char* kCommand = "the command";

// An MCA parameter stands as its OMPI_MCA_ variable.
struct Assignment {
  std::string name;
  std::string value;
  std::string origin;  // kCommand, a variable or a file.
};

// Looks at every word of `command`, since it may hold wrappers and several programs, and follows
// the lists and files that the command and the environment name. Throws Error where that cannot be
// done, and for an option that keeps the environment from the ranks.
[[nodiscard]] std::vector<Assignment> find_assignments(const Words& command);

}  // namespace roceway::cli
