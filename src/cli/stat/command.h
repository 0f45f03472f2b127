// `roceway stat`.
#pragma once

#include <optional>

#include "base/ip_address.h"
#include "base/time.h"

namespace roceway::cli {

struct StatRequest {
  bool once = false;
  bool json = false;
  bool prometheus = false;
  std::optional<SocketAddress> listen;
  bool every_rank = false;
  bool containers = false;
  Duration interval = 1s;
};

// Returns the exit status. Throws Error.
[[nodiscard]] int run_stat(const StatRequest& request);

}  // namespace roceway::cli
