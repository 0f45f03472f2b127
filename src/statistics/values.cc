#include "statistics/values.h"

#include <algorithm>

namespace roceway::statistics {

Values::Values(const Counters& counters) {
  for (const CounterInfo& counter : counter_table()) {
    numbers.push_back((counters.*counter.member).value());
  }
}

std::uint64_t Values::operator[](Counter Counters::*member) const noexcept {
  std::size_t index = 0;
  while (counter_table()[index].member != member) ++index;
  return numbers[index];
}

void Values::operator+=(const Values& other) noexcept {
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const bool peak = counter_table()[i].kind == CounterKind::kPeak;
    numbers[i] = peak ? std::max(numbers[i], other.numbers[i]) : numbers[i] + other.numbers[i];
  }
}

Values Values::without_levels() const {
  Values rest = *this;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (counter_table()[i].kind == CounterKind::kLevel) rest.numbers[i] = 0;
  }
  return rest;
}

}  // namespace roceway::statistics
