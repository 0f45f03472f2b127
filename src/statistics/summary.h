// The summary that a job prints at its end, on request.
#pragma once

#include <span>
#include <string>

#include "statistics/values.h"
#include "statistics/wait_times.h"

namespace roceway::statistics {

struct RankValues {
  std::uint32_t rank = 0;
  Values values;
  TimeSpent time;
};

// A line for each total and peak that is not zero: the job's, and the rank that has the highest.
// Under them stands the share of the time that the ranks have waited.
[[nodiscard]] std::string summarize(std::span<const RankValues> ranks, std::size_t job_size);

}  // namespace roceway::statistics
