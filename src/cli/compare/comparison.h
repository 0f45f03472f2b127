// Whether one set of times is shorter than another.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace roceway::cli {

// The times of both sides in seconds, in the order of the runs. Neither list is empty.
struct Comparison {
  // With fewer runs of each, no outcome is unlikely enough to be more than noise.
  static constexpr std::size_t kFewestTelling = 4;

  std::vector<double> roceway;
  std::vector<double> stock;

  // Roceway's median over that of stock Open MPI.
  [[nodiscard]] double ratio() const;
  // How often two sets from one distribution lie at least this far apart, by the exact two-sided
  // Mann-Whitney test. The test assumes no distribution, and an outlier counts as just one run.
  [[nodiscard]] double chance() const;
  [[nodiscard]] bool is_beyond_noise() const { return chance() < 0.05; }

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
};

}  // namespace roceway::cli
