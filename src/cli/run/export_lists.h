// Slurm hands on every variable, unless an export list tells it to choose. The job would then run
// over another transport without a word.
#pragma once

#include <vector>

#include "cli/run/launch.h"
#include "cli/run/launcher_options.h"

namespace roceway::cli {

// Throws Error if an srun or sbatch anywhere in `command` is given a list that chooses. Returns the
// NAME=VALUE entries of the other lists.
[[nodiscard]] Words check_export_options(const Words& command);

// The variables from which srun takes a list, with `needed` added to those lists that choose.
[[nodiscard]] std::vector<Variable> extend_export_lists(const std::vector<Variable>& needed);

}  // namespace roceway::cli
