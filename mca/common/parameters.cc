#include "mca/common/parameters.h"

#include <unistd.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "opal/mca/base/mca_base_var.h"

extern "C" {  // The header does not say so itself.
#include "opal/mca/base/mca_base_pvar.h"
}

namespace roceway::mca {
namespace {

constexpr std::string_view kPrefix = "pml_roceway_";

// All are strings to Open MPI, so that they take what the variables take.
struct Parameter {
  char* text = nullptr;  // Open MPI's.
  int index = -1;
};

std::vector<Parameter>& parameters() {
  static auto* const all = new std::vector<Parameter>(setting_table().size());
  return *all;
}

int read_counter(const mca_base_pvar_t* variable, void* value, void* /*object*/) noexcept {
  *static_cast<unsigned long long*>(value) = static_cast<const Counter*>(variable->ctx)->value();
  return OPAL_SUCCESS;
}

// Open MPI passes over a name that nobody has registered, and a misspelt one would go unnoticed.
void refuse_unknown_parameters() {
  const std::string start = "OMPI_MCA_" + std::string{kPrefix};
  std::string known;
  for (const Setting& setting : setting_table()) known += ' ' + std::string{setting.name} + ',';
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable{*entry};
    if (!variable.starts_with(start)) continue;
    const std::string name{variable.substr(start.size(), variable.find('=') - start.size())};
    if (known.find(' ' + name + ',') == std::string::npos) {
      known.pop_back();
      throw Error{std::string{kPrefix} + name + " is not a setting; allowed after " +
                  std::string{kPrefix} + ':' + known};
    }
  }
}

}  // namespace

statistics::Publisher& publisher() {
  static auto* const only = new statistics::Publisher;  // The keeper may outlive static objects.
  return *only;
}

void register_parameters(const mca_base_component_t& component) {
  auto parameter = parameters().begin();
  for (const Setting& setting : setting_table()) {
    const std::string help = std::string{setting.help} + " Allowed: " + setting.allowed + '.';
    parameter->text = const_cast<char*>(setting.default_value);
    parameter->index = mca_base_component_var_register(
        &component, setting.name, help.c_str(), MCA_BASE_VAR_TYPE_STRING, nullptr, 0,
        mca_base_var_flag_t{}, OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY, &parameter->text);
    ++parameter;
  }
  for (const CounterInfo& counter : counter_table()) {
    const int kind = counter.kind == CounterKind::kTotal ? MCA_BASE_PVAR_CLASS_COUNTER
                                                         : MCA_BASE_PVAR_CLASS_LEVEL;
    mca_base_component_pvar_register(
        &component, counter.name, counter.help, OPAL_INFO_LVL_4, kind,
        MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, nullptr, MCA_BASE_VAR_BIND_NO_OBJECT,
        static_cast<mca_base_pvar_flag_t>(MCA_BASE_PVAR_FLAG_READONLY |
                                          MCA_BASE_PVAR_FLAG_CONTINUOUS),
        read_counter, nullptr, nullptr, &(counters().*counter.member));
  }
}

Settings read_settings() {
  refuse_unknown_parameters();
  Settings settings = Settings::from_environment();
  auto parameter = parameters().begin();
  for (const Setting& setting : setting_table()) {
    mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
    mca_base_var_get_value(parameter->index, nullptr, &source, nullptr);
    if (source != MCA_BASE_VAR_SOURCE_DEFAULT) {
      apply_setting(settings, setting, std::string{kPrefix} + setting.name,
                    parameter->text != nullptr ? parameter->text : "");
    }
    ++parameter;
  }
  return settings;
}

}  // namespace roceway::mca
