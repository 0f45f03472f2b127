// The command's two streams.
#pragma once

#include <string>
#include <vector>

namespace roceway::cli {

// Writes to standard output, and flushes it. Throws Error.
void print(const std::string& text);
// Writes a line on standard error.
void report(const std::string& text);
// Writes a line on standard error for each warning.
void warn(const std::vector<std::string>& warnings);

}  // namespace roceway::cli
