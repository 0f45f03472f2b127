// The lists that decide which variables a launcher hands to the ranks. Slurm hands on every
// variable unless an export list tells it to choose, and mpirun only OMPI_* and what a list names.
// Without our variables, a job would run over another transport in silence.
#pragma once

#include <vector>

#include "cli/run/assignments.h"
#include "cli/run/launch.h"
#include "cli/run/launcher_options.h"

namespace roceway::cli {

// Throws Error if an srun or sbatch anywhere in `command` is given a list that chooses. Returns the
// NAME=VALUE entries of the other lists.
[[nodiscard]] Words check_export_options(const Words& command);

// The variables from which srun takes a list, with `needed` added to those lists that choose.
[[nodiscard]] std::vector<Variable> extend_export_lists(const std::vector<Variable>& needed);

// Adds to `launch` the list that makes mpirun hand its variables so far to other hosts. `option` is
// the option of `roceway run` that needs this. Throws Error if the command sets that list itself.
void forward_through_mpirun(const Words& command, const std::vector<Assignment>& assignments,
                            const std::string& option, Launch& launch);

}  // namespace roceway::cli
