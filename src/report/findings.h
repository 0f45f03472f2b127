// What a report means for the job's user.
#pragma once

#include <string>
#include <vector>

#include "report/job.h"

namespace roceway::report {

struct Finding {
  const char* kind;  // For scripts. docs/reports.md lists them.
  bool is_problem = true;
  std::vector<std::uint32_t> ranks;  // Those that it is about, unless that is the whole job.
  std::string text;                  // Both are sentences without their last full stop.
  std::string advice;                // It may be empty.
};

// The cause of an early end comes first, then where the time went, then the transport's troubles.
[[nodiscard]] std::vector<Finding> find_causes(const Job& job);

}  // namespace roceway::report
