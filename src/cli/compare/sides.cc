#include "cli/compare/sides.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/settings/setting_values.h"
#include "base/text.h"
#include "cli/common/environment.h"
#include "cli/common/output.h"
#include "cli/run/assignments.h"
#include "cli/run/mismatch.h"

namespace roceway::cli {
namespace {

bool selects_roceway(const std::string& list) {
  const Words names = split(list, ", \"'");
  return !list.starts_with('^') && std::ranges::find(names, "roceway") != names.end();
}

}  // namespace

void refuse_a_choice_of_roceway(const Words& command) {
  const Words words = with_inner_commands(command);
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (std::filesystem::path{words[i]}.filename() == "roceway" && words[i + 1] == "run") {
      throw Error{"the command has `roceway run`, so both sides would use Roceway; take that out"};
    }
  }
  for (const auto& [name, value, origin] : find_assignments(words)) {
    if (!name.ends_with("_pml") || !selects_roceway(value)) continue;
    throw Error{origin + " selects Roceway, so both sides would use it; take out " +
                quote(name + '=' + value)};
  }
  if (selects_roceway(variable("UCX_TLS"))) {
    throw Error{
        "UCX_TLS names roceway, so both sides could use it; undo `roceway env --ucx` first"};
  }
}

Changes changes_for_stock() {
  Changes changes;
  GivenValues given = given_values();
  for (const std::string framework : {"pml", "ompi_pml", "osc", "coll"}) {
    const std::string name = std::string{kParameterPrefix} + framework;
    if (selects_roceway(variable(name))) {
      changes.push_back({name, std::nullopt});
      std::erase_if(given, [&](const GivenValue& each) { return each.name == name; });
    }
    const GivenValue* const left = find_parameter(given, framework);
    if (left == nullptr || !selects_roceway(left->text)) continue;
    if (left->precedence == Precedence::kOverride) {
      throw Error{quote(left->source()) +
                  " makes every job use Roceway, so there is nothing to compare it with"};
    }
    changes.push_back({name, "^roceway"});
  }
  return changes;
}

Changes changes_for_roceway(const CompareRequest& request) {
  const Installation installation = Installation::locate();
  const Launch launch = plan_launch(installation, Route::kPml, Scope::kOneCommand, request.command);
  warn(launch.warnings);
  warn(check_launcher(request.command));
  if (request.check_hosts) warn(check_hosts(installation, Route::kPml, request.command));
  Changes changes;
  for (const auto& [name, value] : launch.variables) changes.push_back({name, value});
  return changes;
}

}  // namespace roceway::cli
