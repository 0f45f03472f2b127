// `roceway why`.
#pragma once

#include <string>

namespace roceway::cli {

struct WhyRequest {
  std::string job;  // Its name, its batch job, its program or a rank's process. Empty for all.
  bool json = false;
  bool containers = false;
};

// Returns the exit status. Throws Error.
[[nodiscard]] int run_why(const WhyRequest& request);

}  // namespace roceway::cli
