// All that `roceway stat` reads at one moment.
#pragma once

#include "fabric/survey/nic_counters.h"
#include "statistics/reader.h"

namespace roceway::cli {

struct Snapshot : statistics::Sample {
  static constexpr std::size_t kMostInterfaces = 16;

  // The counters of the interfaces that are a job's rails, or NICs that are up.
  std::vector<fabric::NicCounter> nics;

  // Throws Error.
  [[nodiscard]] static Snapshot take(bool containers);
};

// One rail of all of a job's ranks here.
struct JobRail : statistics::RailSample {
  std::size_t ranks_down = 0;
};

// The ranks' rails summed by name and provider, at most RailTable::kRows. A rail is down if it is
// down for any rank.
[[nodiscard]] std::vector<JobRail> rails_of(std::span<const statistics::RankSample> ranks);

// Whether the rank has waited for a while with nothing new posted, and not just for a moment.
[[nodiscard]] bool is_waiting(const statistics::RankSample& rank) noexcept;

[[nodiscard]] const char* name_of(RailProvider provider) noexcept;
[[nodiscard]] const char* name_of(RailState state) noexcept;

}  // namespace roceway::cli
