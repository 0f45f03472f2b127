// The command's two streams.
#pragma once

#include <string>
#include <vector>

namespace roceway::cli {

// To standard output, at once. Throws Error.
void print(const std::string& text);
// A line on standard error.
void report(const std::string& text);
// A line for each.
void warn(const std::vector<std::string>& warnings);

}  // namespace roceway::cli
