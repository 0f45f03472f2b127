// `roceway why`.
#pragma once

#include <string>

namespace roceway::cli {

struct WhyRequest {
  // The job's name, batch job or program, or a rank's process. Empty for all jobs.
  std::string job;
  bool json = false;
  bool containers = false;
};

// Returns the exit status. Throws Error.
[[nodiscard]] int run_why(const WhyRequest& request);

}  // namespace roceway::cli
