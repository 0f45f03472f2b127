// Runs another program.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/time.h"

namespace roceway::cli {

// Replaces this process with `command`, which a null pointer follows. If that fails, it says why
// and returns the status that a shell would give.
[[nodiscard]] int execute(std::span<char* const> command);

// Runs `command` and returns its standard output. The command is ended after `timeout`. It gets no
// input, and its errors and status are dropped.
[[nodiscard]] std::string output_of(const std::vector<std::string>& command, Duration timeout);

}  // namespace roceway::cli
