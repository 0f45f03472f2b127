// The GPUs of this host, for `roceway info`.
#pragma once

#include <string>

#include "cli/common/json.h"

namespace roceway::cli {

// Loads and starts each vendor's driver that is installed. Returns the text, and adds to `json`.
[[nodiscard]] std::string describe_gpus(Json& json);

}  // namespace roceway::cli
