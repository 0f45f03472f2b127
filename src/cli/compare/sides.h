// The environments in which `roceway compare` runs a command on stock Open MPI and on Roceway.
#pragma once

#include <vector>

#include "cli/common/lists.h"
#include "cli/compare/command.h"
#include "cli/compare/timed_run.h"

namespace roceway::cli {

using Changes = std::vector<VariableChange>;

// Throws Error if the command selects Roceway, which would then be compared with itself.
void refuse_a_choice_of_roceway(const Words& command);

// Undoes what has made Roceway the default, and leaves any other choice of the user's or the
// site's.
[[nodiscard]] Changes changes_for_stock();
// Sets what `roceway run` would, and prints its warnings.
[[nodiscard]] Changes changes_for_roceway(const CompareRequest& request);

}  // namespace roceway::cli
