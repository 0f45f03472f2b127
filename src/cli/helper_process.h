// Runs another program for what it prints.
#pragma once

#include <string>
#include <vector>

#include "base/time.h"

namespace roceway::cli {

// Its standard output, as far as it came within `patience`, after which it is ended. It gets no
// input, and its errors and status are dropped.
[[nodiscard]] std::string output_of(const std::vector<std::string>& command, Duration patience);

}  // namespace roceway::cli
