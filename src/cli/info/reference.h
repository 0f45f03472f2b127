// The tables of all settings and of all counters, as `roceway info` prints them.
#pragma once

#include <algorithm>
#include <string>

#include "cli/info/info.h"

namespace roceway::cli {

[[nodiscard]] std::string describe_settings(Format format);
[[nodiscard]] std::string describe_counters(Format format);

// Pads a name, so that what follows the names of a list stands in one column.
[[nodiscard]] inline std::string column(std::string text) {
  text.resize(std::max<std::size_t>(text.size() + 1, 24), ' ');
  return text;
}

}  // namespace roceway::cli
