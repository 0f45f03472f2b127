// `roceway compare`.
#pragma once

#include <span>

namespace roceway::cli {

struct CompareRequest {
  std::span<char*> command;  // The end of argv, so a null pointer follows it.
  unsigned runs = 5;         // The number of runs on each side.
  bool json = false;
  bool show_output = false;
  bool check_hosts = true;
};

// Returns the exit status, which is that of a run that fails. Throws Error.
[[nodiscard]] int run_compare(const CompareRequest& request);

}  // namespace roceway::cli
