// Where settings come from, and which source prevails. Ranks and the command share this order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings/settings.h"

namespace roceway {

// What stands before an MCA parameter's name in the environment.
inline constexpr std::string_view kParameterPrefix = "OMPI_MCA_";

// A source that is later in this list prevails over an earlier source.
enum class Precedence : std::uint8_t {
  kFile,       // A parameter file of the site, of the user or of --tune.
  kVariable,   // ROCEWAY_NAME.
  kParameter,  // OMPI_MCA_pml_roceway_name, which is also what --mca sets.
  kOverride,   // The site's openmpi-mca-params-override.conf.
};

// A variable or a line of a parameter file, as it was typed. It need not name a setting.
struct GivenValue {
  Precedence precedence = Precedence::kFile;
  std::string name;
  std::string text;
  std::string file;  // Empty for a variable.

  [[nodiscard]] const std::string& source() const noexcept { return file.empty() ? name : file; }
};

// Of two values with the same precedence, the first prevails.
using GivenValues = std::vector<GivenValue>;

[[nodiscard]] GivenValues given_in_environment();

// "pml_roceway_eager_limit".
[[nodiscard]] std::string parameter_name(const Setting& setting);

// Whether `given` names `setting`, as its variable or as its MCA parameter.
[[nodiscard]] bool names_setting(const GivenValue& given, const Setting& setting);

// The value that Open MPI takes for one of its parameters, or null if none is given.
[[nodiscard]] const GivenValue* find_parameter(const GivenValues& given, std::string_view name);

struct SettingInForce {
  const Setting* setting = nullptr;
  std::string value;
  std::optional<GivenValue> given;  // Nothing for the default.
  bool allowed = true;
};

struct ResolvedSettings {
  Settings settings;  // These have the default in place of a value that is not allowed.
  std::vector<SettingInForce> in_force;
  std::string problem;  // The message about the first value that is not allowed, if any.
};

// A bad value in the environment is a problem even where another prevails. A bad value in a file is
// then no problem, so that a user can get round a mistake of the site's.
[[nodiscard]] ResolvedSettings resolve_settings(const GivenValues& given);

}  // namespace roceway
