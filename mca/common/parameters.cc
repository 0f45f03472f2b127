#include "mca/common/parameters.h"

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/settings/near_misses.h"
#include "base/settings/parameter_files.h"
#include "base/settings/setting_sources.h"
#include "base/settings/setting_values.h"
#include "ompi/mca/pml/base/base.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/mca/installdirs/installdirs.h"

extern "C" {  // The header does not say so itself.
#include "opal/mca/base/mca_base_pvar.h"
}

namespace roceway::mca {
namespace {

// Every setting is a string to Open MPI, so that a parameter takes the same values as the setting's
// environment variable.
struct Parameter {
  char* text = nullptr;  // Owned by Open MPI.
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

// Adds the values that Open MPI has read from its files for the settings. Open MPI shows a file's
// value only where the environment has no parameter of that name, which would prevail anyway.
void add_values_from_files(GivenValues& given) {
  auto parameter = parameters().begin();
  for (const Setting& setting : setting_table()) {
    mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
    const char* file = nullptr;
    mca_base_var_get_value(parameter->index, nullptr, &source, &file);
    if (source == MCA_BASE_VAR_SOURCE_FILE || source == MCA_BASE_VAR_SOURCE_OVERRIDE) {
      given.push_back(
          {source == MCA_BASE_VAR_SOURCE_FILE ? Precedence::kFile : Precedence::kOverride,
           parameter_name(setting), parameter->text != nullptr ? parameter->text : "",
           file != nullptr ? file : "a parameter file"});
    }
    ++parameter;
  }
}

// pml/monitoring reads the requests of the PML that it wraps as if they were ob1's. It is loaded
// only if the parameter pml names it, and otherwise nobody looks at its parameters.
void check_monitoring(const GivenValues& given, Log& log) {
  const GivenValue* const enable = find_parameter(given, "pml_monitoring_enable");
  const std::string_view value = enable != nullptr ? bare_value(enable->text) : "";
  if (value.empty() || parse_switch(value) == false) return;
  const std::string cause =
      "pml_monitoring_enable is set, but Open MPI's monitoring does not work "
      "over Roceway";
  const std::string remedy =
      "; use --mca pml ob1,monitoring, or ROCEWAY_SUMMARY=on for Roceway's own counters";
  const char* const selection = ompi_pml_base_framework.framework_selection;
  if (selection != nullptr && std::strstr(selection, "monitoring") != nullptr) {
    throw Error{cause + remedy};
  }
  log.warn_job("monitoring", cause + " and records nothing" + remedy);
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
  GivenValues given = given_in_environment();
  add_values_from_files(given);
  const ResolvedSettings resolved = resolve_settings(given);
  if (!resolved.problem.empty()) throw Error{host_name() + ": " + resolved.problem};
  return resolved.settings;
}

void review_parameters(Log& log) {
  const GivenValues given = given_in_environment_and_files(
      {opal_install_dirs.sysconfdir,
       std::string{opal_install_dirs.opaldatadir} + "/amca-param-sets"});
  constexpr std::size_t kLongestName = 100;  // A topic becomes a part of a PMIx key.
  for (const NearMiss& miss : find_new_near_misses(given)) {
    log.warn_job(("name." + miss.name.substr(0, kLongestName)).c_str(), miss.warning);
  }
  check_monitoring(given, log);
}

}  // namespace roceway::mca
