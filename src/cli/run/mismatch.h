// Notices, before a job starts, a launcher or a host that does not go with this copy of Roceway.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/common/installation.h"
#include "cli/run/launch.h"

namespace roceway::cli {

// Throws Error if `command` starts an mpirun of another MPI than the one that the components are
// built for. Returns warnings.
[[nodiscard]] std::vector<std::string> check_launcher(std::span<char* const> command);

// Has the launcher ask each of the job's hosts for its wire version, since no code of ours runs
// where Roceway is missing. Returns warnings: the job may yet leave those hosts out. If no host
// answers, one warning says so.
[[nodiscard]] std::vector<std::string> check_hosts(const Installation& installation, Route route,
                                                   std::span<char* const> command);

}  // namespace roceway::cli
