// What the counters have grown by between two snapshots, and at what rate.
#pragma once

#include <map>

#include "cli/stat/snapshot.h"

namespace roceway::cli {

class Interval {
 public:
  // Borrows `before`.
  Interval(const Snapshot& before, const Snapshot& now);

  // These take a part of the later snapshot, and subtract from each total its earlier value. Levels
  // and peaks stay as they are, and a rank that is new counts from zero.
  [[nodiscard]] statistics::RankSample growth(statistics::RankSample rank) const;
  [[nodiscard]] statistics::JobSample growth(statistics::JobSample job) const;
  // 0 for a counter that is new or has been reset.
  [[nodiscard]] std::uint64_t growth(const fabric::NicCounter& counter) const;

  // `amount` for each second of the interval.
  [[nodiscard]] double rate(std::uint64_t amount) const noexcept {
    return static_cast<double>(amount) / seconds_;
  }

 private:
  const Snapshot& before_;
  double seconds_;
  std::map<std::uint64_t, const statistics::RankSample*> earlier_;  // By RankSample::id.
};

}  // namespace roceway::cli
