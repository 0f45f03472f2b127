#include "cli/stat/interval.h"

#include <algorithm>

namespace roceway::cli {

using statistics::JobSample;
using statistics::RankSample;

Interval::Interval(const Snapshot& before, const Snapshot& now)
    : before_{before}, seconds_{std::max(in_seconds(now.time - before.time), 1e-9)} {
  for (const JobSample& job : before.jobs) {
    for (const RankSample& rank : job.ranks) earlier_[rank.id] = &rank;
  }
}

RankSample Interval::growth(RankSample rank) const {
  const auto found = earlier_.find(rank.id);
  if (found == earlier_.end()) return rank;
  const RankSample& earlier = *found->second;
  for (std::size_t i = 0; i < rank.values.numbers.size(); ++i) {
    if (counter_table()[i].kind == CounterKind::kTotal) {
      rank.values.numbers[i] -= earlier.values.numbers[i];
    }
  }
  for (std::size_t i = 0; i < std::min(rank.rails.size(), earlier.rails.size()); ++i) {
    rank.rails[i].bytes -= earlier.rails[i].bytes;
  }
  rank.time.running -= earlier.time.running;
  rank.time.waiting -= earlier.time.waiting;
  return rank;
}

JobSample Interval::growth(JobSample job) const {
  for (RankSample& rank : job.ranks) rank = growth(std::move(rank));
  return job;
}

std::uint64_t Interval::growth(const fabric::NicCounter& counter) const {
  for (const fabric::NicCounter& earlier : before_.nics) {
    if (earlier.interface == counter.interface && earlier.name == counter.name) {
      return counter.value - std::min(counter.value, earlier.value);
    }
  }
  return 0;
}

}  // namespace roceway::cli
