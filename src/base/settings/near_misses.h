// Finds names that were meant for a setting and name none. Other names that start with ROCEWAY_,
// such as the ROCEWAY_ROOT of a module system, are somebody else's.
#pragma once

#include <string>
#include <vector>

#include "base/settings/setting_sources.h"

namespace roceway {

// The names that `roceway run` has warned of, between commas, so that the ranks do not warn again.
// mpirun hands on a variable that starts with OMPI_.
inline constexpr const char* kWarnedVariable = "OMPI_ROCEWAY_WARNED";

struct NearMiss {
  std::string name;
  std::string warning;
};

[[nodiscard]] std::vector<NearMiss> find_near_misses(const GivenValues& given);

// As find_near_misses(), without the names in kWarnedVariable.
[[nodiscard]] std::vector<NearMiss> find_new_near_misses(const GivenValues& given);

}  // namespace roceway
