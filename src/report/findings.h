// What a report means for the job's user.
#pragma once

#include <string>
#include <vector>

#include "report/job.h"

namespace roceway::report {

struct Finding {
  const char* kind;  // A name for scripts. docs/reports.md lists the kinds.
  bool is_problem = true;
  std::vector<std::uint32_t> ranks;  // The ranks that it is about, or none for the whole job.
  std::string text;                  // This and the advice lack their last full stop.
  std::string advice;                // The advice may be empty.
};

// The cause of an early end comes first, then where the time went, then the transport's troubles.
[[nodiscard]] std::vector<Finding> find_causes(const Job& job);

}  // namespace roceway::report
