#include "base/settings/setting_sources.h"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "base/error.h"
#include "base/settings/setting_values.h"

namespace roceway {
namespace {

// A parameter also has a long name, which starts with that of its project.
constexpr std::string_view kMpiProject = "ompi_";
constexpr std::string_view kBaseProject = "opal_";

// The name of the MCA parameter as it was typed, or empty for a variable that is not one.
std::string_view typed_parameter(const GivenValue& given) {
  if (given.precedence == Precedence::kVariable) return {};
  return std::string_view{given.name}.substr(given.file.empty() ? kParameterPrefix.size() : 0);
}

bool names_parameter(const GivenValue& given, std::string_view name) {
  const std::string_view typed = typed_parameter(given);
  const std::string_view project = name.starts_with("mca_") ? kBaseProject : kMpiProject;
  return typed == name || (typed.starts_with(project) && typed.substr(project.size()) == name);
}

bool prevails(const GivenValue& given, const GivenValue* earlier) {
  return earlier == nullptr || given.precedence > earlier->precedence;
}

// Stores the value, or returns the message that refuses it.
std::string store_or_refuse(Settings& settings, const Setting& setting, const GivenValue& given) {
  try {
    apply_setting(settings, setting, given.name, given.text);
    return "";
  } catch (const Error& error) {
    if (given.file.empty()) return error.what();
    const bool has_comment = given.text.find('#') != std::string::npos;
    return "in " + quote(given.file) + ", " + error.what() +
           (has_comment ? ". In that file a comment needs a line of its own" : "");
  }
}

}  // namespace

GivenValues given_in_environment() {
  GivenValues all;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view pair{*entry};
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos) continue;
    all.push_back(
        {pair.starts_with(kParameterPrefix) ? Precedence::kParameter : Precedence::kVariable,
         std::string{pair.substr(0, equals)}, std::string{pair.substr(equals + 1)}, ""});
  }
  // In the environment, Open MPI looks for a parameter's long name first.
  std::ranges::stable_partition(all, [](const GivenValue& given) {
    const std::string_view typed = typed_parameter(given);
    return typed.starts_with(kMpiProject) || typed.starts_with(kBaseProject);
  });
  return all;
}

std::string parameter_name(const Setting& setting) {
  return std::string{"pml_roceway_"} + setting.name;
}

bool names_setting(const GivenValue& given, const Setting& setting) {
  if (given.precedence != Precedence::kVariable) {
    return given.name.ends_with(setting.name) && names_parameter(given, parameter_name(setting));
  }
  return given.name.starts_with("ROCEWAY_") && given.name == variable_name(setting);
}

const GivenValue* find_parameter(const GivenValues& given, std::string_view name) {
  const GivenValue* found = nullptr;
  for (const GivenValue& each : given) {
    if (names_parameter(each, name) && prevails(each, found)) found = &each;
  }
  return found;
}

ResolvedSettings resolve_settings(const GivenValues& given) {
  ResolvedSettings resolved;
  Settings scratch;
  const auto note = [&resolved](std::string problem) {
    if (resolved.problem.empty()) resolved.problem = std::move(problem);
  };
  for (const Setting& setting : setting_table()) {
    const GivenValue* winner = nullptr;
    for (const GivenValue& each : given) {
      if (!names_setting(each, setting)) continue;
      // A script that passes on a variable which it was not given leaves an empty variable.
      if (each.precedence == Precedence::kVariable && bare_value(each.text).empty()) continue;
      if (each.file.empty()) note(store_or_refuse(scratch, setting, each));
      if (prevails(each, winner)) winner = &each;
    }
    SettingInForce in_force{&setting, setting.default_value, std::nullopt};
    if (winner != nullptr) {
      std::string problem = store_or_refuse(resolved.settings, setting, *winner);
      in_force.given = *winner;
      in_force.allowed = problem.empty();
      if (!bare_value(winner->text).empty()) in_force.value = bare_value(winner->text);
      note(std::move(problem));
    }
    resolved.in_force.push_back(std::move(in_force));
  }
  return resolved;
}

}  // namespace roceway
