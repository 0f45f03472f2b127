// The report of `roceway check`, in each of its forms.
#pragma once

#include <string>

#include "check/check.h"

namespace roceway::cli {

[[nodiscard]] std::string check_as_text(const check::Report& report);
[[nodiscard]] std::string check_as_json(const check::Report& report);
// One HTML page that loads nothing and runs no script.
[[nodiscard]] std::string check_as_page(const check::Report& report);

// The rest is shared by the forms. The extent is "3 hosts, 2 rails, 12 paths, 3 rounds, 1.2 s".
[[nodiscard]] std::string describe_extent(const check::Report& report);
// "No fault found", "2 faults and 1 warning found".
[[nodiscard]] std::string describe_verdict(const check::Report& report);
// A sentence for each piece of advice, with the hosts that it is for.
[[nodiscard]] std::vector<std::string> gather_advice(const check::Fabric& fabric);

}  // namespace roceway::cli
