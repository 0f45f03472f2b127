// A copy of a rank's counters, or those of several ranks together.
#pragma once

#include <cstdint>
#include <vector>

#include "base/counters/counters.h"

namespace roceway::statistics {

struct Values {
  Values() : numbers(counter_table().size()) {}
  explicit Values(const Counters& counters);

  [[nodiscard]] std::uint64_t operator[](Counter Counters::*member) const noexcept;
  // Adds totals and levels, and takes the higher of two peaks.
  void operator+=(const Values& other) noexcept;
  // A copy with all levels at zero, as for a rank that has ended.
  [[nodiscard]] Values without_levels() const;

  std::vector<std::uint64_t> numbers;  // In the order of counter_table().
};

}  // namespace roceway::statistics
