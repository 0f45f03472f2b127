#include "cli/environment.h"

#include <cstdlib>

#include "base/setting_values.h"

namespace roceway::cli {

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::string parameter_name(const Setting& setting) {
  return std::string{"pml_roceway_"} + setting.name;
}

std::string parameter_variable(const Setting& setting) {
  return "OMPI_MCA_" + parameter_name(setting);
}

std::vector<SettingInForce> settings_in_force() {
  Settings checked = Settings::from_environment();
  std::vector<SettingInForce> all;
  for (const Setting& setting : setting_table()) {
    SettingInForce& in_force =
        all.emplace_back(SettingInForce{&setting, setting.default_value, ""});
    for (const std::string& name : {variable_name(setting), parameter_variable(setting)}) {
      const std::string text = variable(name);
      apply_setting(checked, setting, name, text);
      if (bare_value(text).empty()) continue;
      in_force.value = bare_value(text);
      in_force.source = name;
    }
  }
  return all;
}

}  // namespace roceway::cli
