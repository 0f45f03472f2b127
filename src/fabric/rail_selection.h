// Which of a host's rails a job uses, by the setting `rails`.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "fabric/rail.h"

namespace roceway::fabric {

// Whether `wanted`, a list as for select_rails(), takes `rail`.
[[nodiscard]] bool is_wanted(const Rail& rail, std::span<const std::string> wanted,
                             bool loopback_too = false);

// The rails of `all` that `wanted` names, by interface name, shell pattern or subnet, the most
// promising first, as many as peers can be told of. An entry that starts with ^ or ! leaves out
// what it names. With none named, loopback is taken only where there is nothing else. Throws Error
// if nothing is left.
[[nodiscard]] std::vector<Rail> select_rails(std::span<const Rail> all,
                                             std::span<const std::string> wanted);

// A warning about the entries of `wanted` that ask for a rail and match none of `all`. Empty if
// there are none, or if no rail is left, which select_rails() refuses.
[[nodiscard]] std::string describe_missing_rails(std::span<const Rail> all,
                                                 std::span<const std::string> wanted);

}  // namespace roceway::fabric
