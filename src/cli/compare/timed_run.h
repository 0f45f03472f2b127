// Runs a command to its end, and times it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"

namespace roceway::cli {

struct VariableChange {
  std::string name;
  std::optional<std::string> value;  // Empty to unset the variable.
};

struct TimedRun {
  Duration time{};
  int status = 0;        // The exit status, as a shell reports it.
  int interruption = 0;  // The signal by which the user has told us to end, if any.
};

struct Streams {
  int input;
  int output;  // For both standard output and standard error.
};

// A null pointer follows `command`. `on_second` is called once a second while the command runs.
// Throws Error.
[[nodiscard]] TimedRun run_timed(std::span<char* const> command,
                                 const std::vector<VariableChange>& changes, Streams streams,
                                 const std::function<void(Duration)>& on_second);

}  // namespace roceway::cli
