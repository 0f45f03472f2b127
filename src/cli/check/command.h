// `roceway check`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace roceway::cli {

struct CheckRequest {
  bool json = false;
  std::string page;  // The file for the HTML, if any.
  std::optional<double> least_bandwidth;
  std::optional<std::uint32_t> rounds;
};

// Returns the exit status, which on rank 0 tells of a fault. Throws Error.
[[nodiscard]] int run_check(const CheckRequest& request);

}  // namespace roceway::cli
