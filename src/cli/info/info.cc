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

By its source, Open MPI 5's `mpirun` turns the user's file on its own host into parameters for all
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
| `eth[8-11]` | `eth8` to `eth11`. Brackets without a comma or a range of numbers are a shell's |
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

Description overview(Format format, unsigned hosts) {
  const Installation installation = Installation::locate();
  const JobSettings job = job_settings();
  const fabric::Survey survey{job.settings};
  const std::string problem = find_problem(job, survey, installation);
  Json json = Json::object({{"version", PACKAGE_VERSION},
                            {"problem", Json::unless_empty(problem)},
                            {"warnings", job.warnings}});
  Json paths;
  Json in_force;
  std::ostringstream text;
  text << "roceway " PACKAGE_VERSION "\n";
  if (!problem.empty()) text << "\nNo job can start: " << printable(problem) << '\n';
  if (!job.warnings.empty()) text << '\n';
  for (const std::string& warning : job.warnings) text << "Warning: " << printable(warning) << '\n';
  text << describe_host(survey, hosts, json) << describe_gpus(json) << "\nPaths\n";
  for (const auto& [name, path] :
       {std::pair{"command", installation.command}, std::pair{"pml", installation.pml},
        std::pair{"ucx_transport", installation.ucx_transport},
        std::pair{"open_mpi_components", installation.open_mpi_component_folder}}) {
    const bool found = access(path.c_str(), F_OK) == 0;
    paths.set(name, Json::object({{"path", path}, {"found", found}}));
    text << "  " << column(name) << path << (found ? "\n" : " (missing)\n");
  }
  text << "\nSettings\n";
  for (const auto& [setting, value, given, allowed] : job.in_force) {
    in_force.set(setting->name,
                 Json::object({{"value", value}, {"source", given ? given->source() : "default"}}));
    text << "  " << column(setting->name)
         << printable(value + (given ? " (from " + given->source() + ")" : ""))
         << (allowed ? "\n" : ", which is not allowed\n");
  }
  json.set("paths", paths);
  json.set("settings", in_force);
  return {format == Format::kJson ? json.text() : text.str(), !problem.empty()};
}

std::string settings(Format format) {
  Json json;
  std::ostringstream text;
  std::ostringstream rows;
  for (const Setting& setting : setting_table()) {
    json.push(Json::object({{"name", setting.name},
                            {"variable", variable_name(setting)},
                            {"mca_parameter", parameter_name(setting)},
                            {"default", setting.default_value},
                            {"allowed", setting.allowed},
                            {"help", setting.help}}));
    text << variable_name(setting) << ", " << parameter_name(setting) << "\n  " << setting.help
         << ".\n  Default: " << setting.default_value << ". Allowed: " << setting.allowed << ".\n";
    rows << "| `" << setting.name << "` | `" << setting.default_value << "` | " << setting.allowed
         << " | " << setting.help << " |\n";
  }
  if (format == Format::kMarkdown) return kSettingsPage + rows.str() + page_footer("--settings");
  return format == Format::kJson ? json.text() : text.str();
}

std::string counters(Format format) {
  Json json;
  std::ostringstream text;
  std::ostringstream rows;
  for (const CounterInfo& counter : counter_table()) {
    const char* kind = kind_name(counter.kind);
    json.push(Json::object({{"name", counter.name}, {"kind", kind}, {"help", counter.help}}));
    text << column(counter.name) << counter.help << " (" << kind << ")\n";
    rows << "| `" << counter.name << "` | " << kind << " | " << counter.help << " |\n";
  }
  if (format == Format::kMarkdown) return kCountersPage + rows.str() + page_footer("--counters");
  return format == Format::kJson ? json.text() : text.str();
}

}  // namespace

Description describe(Topic topic, Format format, unsigned hosts) {
  if (topic == Topic::kOverview) return overview(format, hosts);
  return {topic == Topic::kSettings ? settings(format) : counters(format)};
}

}  // namespace roceway::cli
