// Reads a report of this version or of any earlier one. The file is trusted with nothing.
#pragma once

#include <string>

#include "report/job.h"

namespace roceway::report {

// Both functions throw Error, whose text starts with the file's name.
[[nodiscard]] Job parse_report(const std::string& text, const std::string& name);
[[nodiscard]] Job read_report(const std::string& path);

}  // namespace roceway::report
