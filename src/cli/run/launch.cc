#include "cli/run/launch.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/settings/near_misses.h"
#include "base/settings/setting_sources.h"
#include "base/settings/setting_values.h"
#include "cli/common/environment.h"
#include "cli/common/job_settings.h"
#include "cli/run/assignments.h"
#include "cli/run/export_lists.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

void require_library(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) {
    const std::string cause = describe_errno();
    throw Error{"cannot read " + quote(path) + ": " + cause +
                ". Run `make install`, and use the roceway in the prefix's bin folder"};
  }
  // Search paths split at the first two, and mpirun lets a remote shell read the others.
  if (const std::size_t at = path.find_first_of(":;\"$`\\"); at != std::string::npos) {
    throw Error{"a search path cannot hold " + quote(path) + ". Move Roceway to a folder without " +
                quote(path.substr(at, 1)) + " in its name"};
  }
}

// What decides the transport: a variable, the value that we give it, and the other values that we
// accept.
struct Selector {
  std::string name;
  std::string value;
  bool (*accepts)(const Selector& selector, const std::string& value);
};

Selector pml_selector(const char* pml) {
  return {"OMPI_MCA_pml", pml, [](const Selector& selector, const std::string& value) {
            return value == selector.value;
          }};
}

// UCP starts a connection to a listener over a transport of that interface, and then moves to the
// best. Without the transports of a GPU, it takes the GPU's memory for the host's.
constexpr const char* kUcxTransports = "roceway,sm,self,tcp,cuda,rocm,ze";

Selector ucx_transport_selector() {
  return {"UCX_TLS", kUcxTransports, [](const Selector&, const std::string& value) {
            return !value.starts_with('^') && has_item(value, ',', "roceway");
          }};
}

// Adding our device to a site's list of NICs would leave the connection manager with no interface.
Selector ucx_device_selector() {
  return {"UCX_NET_DEVICES", "all", [](const Selector& selector, const std::string& value) {
            if (value.starts_with('^')) return !has_item(value.substr(1), ',', "roceway0");
            return value == selector.value || has_item(value, ',', "roceway0");
          }};
}

class Planner {
 public:
  Planner(const Installation& installation, Scope scope, std::span<char* const> command)
      : installation_{installation}, scope_{scope}, command_{command.begin(), command.end()} {
    const Words spelt_out = with_inner_commands(command_);
    Words words = check_export_options(spelt_out);
    words.insert(words.end(), spelt_out.begin(), spelt_out.end());
    assignments_ = find_assignments(words);
  }

  Launch for_pml(bool answers_gpu_queries) && {
    pass_settings_as_parameters();
    // A launcher starts `roceway run` once for each rank. The ranks agree on one that warns.
    if (variable("PMIX_RANK").empty()) warn_of_near_misses();
    require_library(installation_.pml);
    select_pml("roceway");
    set("OMPI_MCA_mca_base_component_path", installation_.component_path(given_));
    // Open MPI 5's mpirun would hand that path to PMIx too, which complains of each file there.
    if (!std::string_view{ROCEWAY_OPEN_MPI_VERSION}.starts_with("4.")) {
      keep_or_set("PMIX_MCA_mca_base_component_path", ROCEWAY_PMIX_COMPONENTS);
    }
    select_osc();
    if (answers_gpu_queries) preload_gpu_query();
    forward_through_srun();
    return std::move(launch_);
  }

  Launch for_ucx() && {
    pass_settings_as_variables();
    warn_of_near_misses();
    require_library(installation_.ucx_transport);
    preload(installation_.ucx_transport);
    select(ucx_transport_selector());
    if (launch_.variables.back().value == kUcxTransports) {
      // Without this setting, UCP would send large messages over TCP too.
      keep_or_set("UCX_TCP_PUT_ENABLE", "n");
      // Without this setting, each rank would warn of the kinds of GPU that its host lacks.
      keep_or_set("UCX_WARN_INVALID_CONFIG", "n");
    }
    select(ucx_device_selector());
    // The preload brings UCX into the launcher and every script too, where it would take SIGHUP.
    keep_or_set("UCX_DEBUG_SIGNO", "0");
    // UCP's cache misses memory that a raw system call unmaps. The transport has its own.
    keep_or_set("UCX_RCACHE_ENABLE", "n");
    forward_through_mpirun(command_, assignments_, "--ucx", launch_);
    select_pml("ucx");
    set("OMPI_MCA_pml_ucx_tls", "roceway");
    set("OMPI_MCA_pml_ucx_devices", "any");
    keep_or_set("OMPI_MCA_osc", "ucx,sm");
    forward_through_srun();
    return std::move(launch_);
  }

 private:
  void set(const std::string& name, const std::string& value) {
    launch_.variables.push_back({name, value});
  }

  void keep_or_set(const std::string& name, const std::string& value) {
    const std::string current = variable(name);
    set(name, current.empty() ? value : current);
  }

  // Open MPI prefers the parameter's long name.
  void select_pml(const char* pml) {
    Selector selector = pml_selector(pml);
    select(selector);
    selector.name = "OMPI_MCA_ompi_pml";
    if (std::getenv(selector.name.c_str()) != nullptr) select(selector);
  }

  // Selects the one-sided components. osc/sm is for shared windows.
  void select_osc() {
    // Naming just these two spares each rank the start of the other components.
    if (scope_ == Scope::kOneCommand) {
      keep_or_set("OMPI_MCA_osc", "roceway,sm");
      return;
    }
    // A job that chooses another PML needs the other components. osc/roceway outbids them beside
    // our PML and stands aside otherwise, so it only has to be loaded.
    const GivenValue* const osc = find_parameter(given_, "osc");
    if (osc == nullptr || osc->precedence != Precedence::kFile) return;
    const std::string& list = osc->text;
    if (list.empty() || list.starts_with('^') || has_item(list, ',', "roceway")) return;
    set("OMPI_MCA_osc", append("roceway," + list, ',', "sm"));
  }

  // The environment may be a site's default, which we replace. The command line would beat us.
  void select(const Selector& selector) {
    const std::string start = selector.name + "=";
    for (const auto& [name, value, origin] : assignments_) {
      if (name != selector.name || selector.accepts(selector, value)) continue;
      throw Error{origin + " sets " + quote(start + value) + ", but Roceway needs " + start +
                  selector.value + ". Take that out, or run the command without `roceway run`"};
    }
    const std::string current = variable(selector.name);
    const bool accepted = selector.accepts(selector, current);
    if (!accepted && !current.empty()) {
      launch_.warnings.push_back(start + quote(current) + " is replaced by " + selector.value);
    }
    set(selector.name, accepted ? current : selector.value);
  }

  void warn_of_near_misses() {
    std::string warned = variable(kWarnedVariable);
    for (const NearMiss& miss : find_new_near_misses(given_)) {
      launch_.warnings.push_back(miss.warning);
      warned = append(warned, ',', miss.name);
    }
    if (scope_ == Scope::kOneCommand && !warned.empty()) set(kWarnedVariable, warned);
  }

  // The settings that are given and allowed. Only a bad value among `checked` is an error.
  std::vector<SettingInForce> settings_to_pass(const GivenValues& checked) {
    if (const std::string problem = resolve_settings(checked).problem; !problem.empty()) {
      // If the module did not load, jobs would run over another transport without a word.
      if (scope_ != Scope::kModule) throw Error{problem};
      launch_.warnings.push_back(problem);
    }
    ResolvedSettings resolved = resolve_settings(given_);
    for (const std::string& warning : overruled_variables(resolved)) {
      launch_.warnings.push_back(warning);
    }
    std::erase_if(resolved.in_force,
                  [](const SettingInForce& each) { return !each.given || !each.allowed; });
    return std::move(resolved.in_force);
  }

  void set_parameter(const Setting& setting, std::string value) {
    // Only a list can hold quotes or line ends, which the remote shell would act on.
    std::ranges::replace_if(
        value, [](char c) { return c == '"' || c == '\r' || c == '\n'; }, ' ');
    set(std::string{kParameterPrefix} + parameter_name(setting), value);
  }

  // mpirun hands OMPI_* variables to other hosts, and no others. Each rank reads and checks the
  // files of its own host, which may differ from those here.
  void pass_settings_as_parameters() {
    for (const auto& [setting, value, given, allowed] : settings_to_pass(given_in_environment())) {
      if (given->file.empty()) set_parameter(*setting, value);
    }
  }

  // The transport alone reads only the environment, where a parameter beats a variable.
  void pass_settings_as_variables() {
    for (const auto& [setting, value, given, allowed] : settings_to_pass(given_)) {
      set(variable_name(*setting), value);
      if (given->precedence == Precedence::kOverride) set_parameter(*setting, value);
    }
  }

  // mpirun hands the OMPI_* variables over unasked, so only those of the preload are listed.
  void preload_gpu_query() {
    require_library(installation_.gpu_query);
    const std::vector<Variable> others = std::exchange(launch_.variables, {});
    preload(installation_.gpu_query);
    forward_through_mpirun(command_, assignments_, "--gpu", launch_);
    launch_.variables.insert(launch_.variables.begin(), others.begin(), others.end());
  }

  void preload(std::string library) {
    // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not.
    if (library.find(' ') != std::string::npos) {
      library.erase(0, library.rfind('/') + 1);
      set("LD_LIBRARY_PATH",
          prepend(installation_.library_folder, ':', variable("LD_LIBRARY_PATH")));
    }
    // Our library goes last, because a sanitizer's runtime insists on being first.
    set("LD_PRELOAD", append(variable("LD_PRELOAD"), ':', library));
  }

  void forward_through_srun() {
    for (const auto& [name, list] : extend_export_lists(launch_.variables)) set(name, list);
  }

  const Installation& installation_;
  Scope scope_;
  GivenValues given_ = given_values();
  Words command_;
  std::vector<Assignment> assignments_;
  Launch launch_;
};

}  // namespace

Launch plan_launch(const Installation& installation, Route route, Scope scope,
                   std::span<char* const> command) {
  Planner planner{installation, scope, command};
  return route == Route::kUcx ? std::move(planner).for_ucx()
                              : std::move(planner).for_pml(route == Route::kPmlForGpus);
}

}  // namespace roceway::cli
