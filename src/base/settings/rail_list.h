// The language of the setting rails: a list of interface names, patterns and subnets.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ip_address.h"

namespace roceway {

// The entries of the list. "all" is not among them, as a list that names no rail takes every rail.
[[nodiscard]] std::optional<std::vector<std::string>> parse_rails(std::string_view text);

// Whether the entry starts with ! or ^.
[[nodiscard]] bool is_exclusion(std::string_view entry) noexcept;

// Whether the entry, without its ! or ^, names this address of this interface. Letter case does
// not matter.
[[nodiscard]] bool entry_matches(std::string_view entry, const std::string& interface,
                                 const IpAddress& address);

}  // namespace roceway
