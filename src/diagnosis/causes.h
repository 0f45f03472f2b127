// The patterns among the ranks' waits that explain them.
#pragma once

#include "diagnosis/near_misses.h"
#include "diagnosis/verdict.h"

namespace roceway::diagnosis {

// Returns the causes, the likeliest first.
[[nodiscard]] std::vector<Cause> find_causes(const JobState& job, const WaitGraph& graph);

}  // namespace roceway::diagnosis
