#include "cli/common/job_settings.h"

#include <utility>

#include "base/settings/near_misses.h"
#include "base/settings/setting_values.h"
#include "cli/common/environment.h"
#include "fabric/rail_selection.h"

namespace roceway::cli {

JobSettings job_settings() {
  const GivenValues given = given_values();
  JobSettings job{resolve_settings(given), {}};
  job.warnings = overruled_variables(job);
  for (const NearMiss& miss : find_near_misses(given)) job.warnings.push_back(miss.warning);
  const std::vector<fabric::Rail> rails = fabric::list_rails(netlink::list_links());
  std::string missing = fabric::describe_missing_rails(rails, job.settings.rails);
  if (!missing.empty()) job.warnings.push_back(std::move(missing));
  return job;
}

std::vector<std::string> overruled_variables(const ResolvedSettings& resolved) {
  std::vector<std::string> warnings;
  for (const auto& [setting, value, given, allowed] : resolved.in_force) {
    const std::string name = variable_name(*setting);
    const std::string text = variable(name);
    if (!given || bare_value(text).empty() || bare_value(text) == value) continue;
    warnings.push_back(name + "=" + quote(text) + " gives way to " + given->name + "=" +
                       quote(value) + (given->file.empty() ? "" : " in " + quote(given->file)));
  }
  return warnings;
}

}  // namespace roceway::cli
