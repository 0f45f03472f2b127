// The counters in Prometheus's text format.
#pragma once

#include <map>
#include <string>

#include "cli/stat/snapshot.h"

namespace roceway::cli {

// No series is by rank or by peer, and jobs, rails and interfaces are capped. So the number of
// series has a bound that no job can raise.
class Exporter {
 public:
  static constexpr std::size_t kMostJobs = 32;

  // A job's totals go on to include the ranks that earlier calls saw and that have ended since. If
  // they fell, Prometheus would take that for a restart, and show a burst.
  [[nodiscard]] std::string metrics(const Snapshot& snapshot);

 private:
  // The last sample of each rank, by its job's labels and its RankSample::id.
  std::map<std::string, std::map<std::uint64_t, statistics::RankSample>> seen_;
};

}  // namespace roceway::cli
