// Runs another program.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/time.h"

namespace roceway::cli {

// Becomes `command`, which a null pointer follows. Otherwise it says why not, and returns the
// status that a shell would give.
[[nodiscard]] int execute(std::span<char* const> command);

// Its standard output, as far as it came within `patience`, after which it is ended. It gets no
// input, and its errors and status are dropped.
[[nodiscard]] std::string output_of(const std::vector<std::string>& command, Duration timeout);

}  // namespace roceway::cli
