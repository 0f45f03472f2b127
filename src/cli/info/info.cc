#include "cli/info/info.h"

#include <unistd.h>

#include <sstream>

#include "base/counters/counters.h"
#include "base/error.h"
#include "base/settings/setting_sources.h"
#include "base/text.h"
#include "cli/common/installation.h"
#include "cli/common/job_settings.h"
#include "cli/info/gpu_report.h"
#include "cli/info/host_report.h"
#include "cli/run/launch.h"
#include "fabric/survey/host_survey.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

constexpr const char* kSettingsPage = R"(# Settings

A normal cluster needs none. Each setting is the variable `ROCEWAY_NAME`, and the MCA parameter
`pml_roceway_name`:

    ROCEWAY_RAILS=eth1 roceway run mpirun -np 2 ./app
    roceway run mpirun --mca pml_roceway_rails eth1 -np 2 ./app
    echo 'pml_roceway_rails = eth1' >>~/.openmpi/mca-params.conf

## Sources

A job, `roceway info` and `roceway check` take each value from the first of these that has one.
`roceway info` names the source of each, and its status is 1 if no job could start on the host.

| Source | Set by |
|---|---|
| `openmpi-mca-params-override.conf` | The site, in the folder that `ompi_info --path sysconfdir` prints |
| `OMPI_MCA_pml_roceway_name` | The environment, or `mpirun --mca` |
| `ROCEWAY_NAME` | The environment |
| The files of `mpirun --tune` | The user |
| `~/.openmpi/mca-params.conf` | The user |
| `openmpi-mca-params.conf` | The site, in the same folder as its other file |

Each host reads its own files. `roceway run` checks the variables before it starts the job and hands
them to the ranks on other hosts. Without it, `mpirun` hands over only MCA parameters and what `-x`
names. A stock UCX program reads no files, so `roceway run --ucx` hands it the values of the host
where it is run.

Open MPI 5's `mpirun` turns the user's file on its own host into parameters for all
ranks. These prevail over a `ROCEWAY_NAME` that neither `roceway run` nor the module has handed over.

## Names and values

Size units are powers of 1024, however they are spelled: `64k`, `64KB`, `64 KiB`, `1.5M`. A bare
size is bytes, and a bare time is seconds. A switch also takes yes, no, true, false, 1 and 0. Letter
case matters in no value, not even in an interface's name. An empty parameter means the default, and
an empty `ROCEWAY_NAME` counts as not set. A value that is not allowed stops the job.

A name that is no setting stops nothing. A near miss such as `ROCEWAY_RAIL`, and any unknown
`pml_roceway_` parameter, gets one warning. Other variables, such as `ROCEWAY_ROOT`, get none.

## Rails

One list can serve hosts that differ. An exclusion that matches nothing is fine. Any other entry that
matches no running interface gets a warning, and stops the job only on a host that is left with no rail.

| List | Takes |
|---|---|
| `all,!eth0` | Every interface but `eth0` and loopback |
| `^docker*,tun0` | Every interface but these and loopback |
| `eth[0,1]` | `eth0` and `eth1`. Braces serve as well |
| `eth[8-11]` | `eth8` to `eth11`. Brackets without a comma or a range of numbers match one character, as in a shell |
| `10.1.0.0/16,!ens3` | The addresses in that subnet, but for those of `ens3` |

## All settings

| Name | Default | Allowed | Meaning |
|---|---|---|---|
)";

constexpr const char* kCountersPage = R"(# Counters

Each rank keeps its own. A total only grows, a level is what holds now, and a peak is the highest
value of a level so far.

| Name | Kind | Meaning |
|---|---|---|
)";

std::string page_footer(const std::string& option) {
  return "\n`roceway info " + option +
         " --markdown` writes this page from the table in the source.\n";
}

std::string column(std::string text) {
  text.resize(std::max<std::size_t>(text.size() + 1, 24), ' ');
  return text;
}

const char* kind_name(CounterKind kind) {
  if (kind == CounterKind::kTotal) return "total";
  return kind == CounterKind::kLevel ? "level" : "peak";
}

// Why no job could start on this host, if so.
std::string find_problem(const JobSettings& job, const fabric::Survey& survey,
                         const Installation& installation) {
  if (!job.problem.empty()) return job.problem;
  if (!survey.problem().empty()) return survey.problem();
  try {
    static_cast<void>(plan_launch(installation, Route::kPml, Scope::kShell, {}));
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

struct Overview {
  struct File {
    const char* name;
    std::string path;
    bool found = access(path.c_str(), F_OK) == 0;
  };

  const JobSettings& job;
  std::string problem;
  HostReport host;
  std::vector<GpuDriverReport> gpus;
  std::vector<File> files;
};

std::string overview_as_text(const Overview& overview) {
  std::ostringstream text;
  text << "roceway " PACKAGE_VERSION "\n";
  if (!overview.problem.empty())
    text << "\nNo job can start: " << printable(overview.problem) << '\n';
  if (!overview.job.warnings.empty()) text << '\n';
  for (const std::string& warning : overview.job.warnings) {
    text << "Warning: " << printable(warning) << '\n';
  }
  text << host_as_text(overview.host) << gpus_as_text(overview.gpus) << "\nPaths\n";
  for (const auto& [name, path, found] : overview.files) {
    text << "  " << column(name) << path << (found ? "\n" : " (missing)\n");
  }
  text << "\nSettings\n";
  for (const auto& [setting, value, given, allowed] : overview.job.in_force) {
    text << "  " << column(setting->name)
         << printable(value + (given ? " (from " + given->source() + ")" : ""))
         << (allowed ? "\n" : ", which is not allowed\n");
  }
  return text.str();
}

std::string overview_as_json(const Overview& overview) {
  Json paths;
  for (const auto& [name, path, found] : overview.files) {
    paths.set(name, Json::object({{"path", path}, {"found", found}}));
  }
  Json in_force;
  for (const auto& [setting, value, given, allowed] : overview.job.in_force) {
    in_force.set(setting->name,
                 Json::object({{"value", value}, {"source", given ? given->source() : "default"}}));
  }
  Json json = Json::object({{"version", PACKAGE_VERSION},
                            {"problem", Json::unless_empty(overview.problem)},
                            {"warnings", overview.job.warnings}});
  add_host_to_json(overview.host, json);
  json.set("gpu_drivers", gpus_as_json(overview.gpus));
  json.set("paths", paths);
  json.set("settings", in_force);
  return json.text();
}

Description describe_overview(Format format, unsigned hosts) {
  const Installation installation = Installation::locate();
  const JobSettings job = job_settings();
  const fabric::Survey survey{job.settings};
  Overview overview{job,
                    find_problem(job, survey, installation),
                    report_on_host(survey, hosts),
                    report_on_gpus(),
                    {}};
  overview.files.push_back({"command", installation.command});
  overview.files.push_back({"pml", installation.pml});
  overview.files.push_back({"ucx_transport", installation.ucx_transport});
  overview.files.push_back({"open_mpi_components", installation.open_mpi_component_folder});
  return {format == Format::kJson ? overview_as_json(overview) : overview_as_text(overview),
          !overview.problem.empty()};
}

std::string settings_as_text() {
  std::ostringstream text;
  for (const Setting& setting : setting_table()) {
    text << variable_name(setting) << ", " << parameter_name(setting) << "\n  " << setting.help
         << ".\n  Default: " << setting.default_value << ". Allowed: " << setting.allowed << ".\n";
  }
  return text.str();
}

std::string settings_as_json() {
  Json json;
  for (const Setting& setting : setting_table()) {
    json.push(Json::object({{"name", setting.name},
                            {"variable", variable_name(setting)},
                            {"mca_parameter", parameter_name(setting)},
                            {"default", setting.default_value},
                            {"allowed", setting.allowed},
                            {"help", setting.help}}));
  }
  return json.text();
}

std::string settings_as_markdown() {
  std::ostringstream rows;
  for (const Setting& setting : setting_table()) {
    rows << "| `" << setting.name << "` | `" << setting.default_value << "` | " << setting.allowed
         << " | " << setting.help << " |\n";
  }
  return kSettingsPage + rows.str() + page_footer("--settings");
}

std::string counters_as_text() {
  std::ostringstream text;
  for (const CounterInfo& counter : counter_table()) {
    text << column(counter.name) << counter.help << " (" << kind_name(counter.kind) << ")\n";
  }
  return text.str();
}

std::string counters_as_json() {
  Json json;
  for (const CounterInfo& counter : counter_table()) {
    json.push(Json::object(
        {{"name", counter.name}, {"kind", kind_name(counter.kind)}, {"help", counter.help}}));
  }
  return json.text();
}

std::string counters_as_markdown() {
  std::ostringstream rows;
  for (const CounterInfo& counter : counter_table()) {
    rows << "| `" << counter.name << "` | " << kind_name(counter.kind) << " | " << counter.help
         << " |\n";
  }
  return kCountersPage + rows.str() + page_footer("--counters");
}

}  // namespace

Description describe(Topic topic, Format format, unsigned hosts) {
  if (topic == Topic::kOverview) return describe_overview(format, hosts);
  const bool settings = topic == Topic::kSettings;
  if (format == Format::kJson) return {settings ? settings_as_json() : counters_as_json()};
  if (format == Format::kMarkdown)
    return {settings ? settings_as_markdown() : counters_as_markdown()};
  return {settings ? settings_as_text() : counters_as_text()};
}

}  // namespace roceway::cli
