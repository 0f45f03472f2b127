// What `roceway stat` shows people and scripts. Rates are those between two snapshots.
#pragma once

#include <string>

#include "cli/stat/snapshot.h"

namespace roceway::cli {

// Without `every_rank`, a job with many ranks here has only their sum.
[[nodiscard]] std::string stat_as_text(const Snapshot& before, const Snapshot& now,
                                       bool every_rank);
[[nodiscard]] std::string stat_as_json(const Snapshot& before, const Snapshot& now);

}  // namespace roceway::cli
