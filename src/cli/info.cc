#include "cli/info.h"

#include <unistd.h>

#include <sstream>

#include "base/counters.h"
#include "cli/environment.h"
#include "cli/host_report.h"
#include "cli/installation.h"
#include "cli/job_settings.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

constexpr const char* kSettingsPage = R"(# Settings

A normal cluster needs none. Each setting is the variable `ROCEWAY_NAME`, and the MCA parameter
`pml_roceway_name`, which wins where both are set:

    ROCEWAY_RAILS=eth1 roceway run mpirun -np 2 ./app
    roceway run mpirun --mca pml_roceway_rails eth1 -np 2 ./app

`roceway run` checks the variables before it starts the job and hands them to the ranks on other
hosts. Without it, `mpirun` hands over only MCA parameters and what `-x` names. `roceway info`
prints the values that the environment puts in force.

Size units are powers of 1024, however they are spelled: `64k`, `64KB`, `64 KiB`, `1.5M`. A bare
size is bytes, and a bare time is seconds. A switch also takes yes, no, true, false, 1 and 0. Letter
case matters only in interface names. An empty value means the default. A value that is not allowed,
or a `ROCEWAY_*` variable that names no setting, stops the job.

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

std::string overview(Format format, unsigned hosts) {
  const Installation installation = Installation::locate();
  Json json = Json::object({{"version", PACKAGE_VERSION}});
  Json paths;
  Json in_force;
  std::ostringstream text;
  text << "roceway " PACKAGE_VERSION "\n"
       << describe_host(job_settings(), hosts, json) << "\nPaths\n";
  for (const auto& [name, path] :
       {std::pair{"command", installation.command}, std::pair{"pml", installation.pml},
        std::pair{"ucx_transport", installation.ucx_transport},
        std::pair{"open_mpi_components", installation.open_mpi_component_folder}}) {
    const bool found = access(path.c_str(), F_OK) == 0;
    paths.set(name, Json::object({{"path", path}, {"found", found}}));
    text << "  " << column(name) << path << (found ? "\n" : " (missing)\n");
  }
  text << "\nSettings\n";
  for (const auto& [setting, value, source] : settings_in_force()) {
    in_force.set(setting->name,
                 Json::object({{"value", value}, {"source", source.empty() ? "default" : source}}));
    text << "  " << column(setting->name) << value
         << (source.empty() ? "" : " (from " + source + ")") << '\n';
  }
  json.set("paths", paths);
  json.set("settings", in_force);
  return format == Format::kJson ? json.text() : text.str();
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

std::string describe(Topic topic, Format format, unsigned hosts) {
  if (topic == Topic::kSettings) return settings(format);
  return topic == Topic::kCounters ? counters(format) : overview(format, hosts);
}

}  // namespace roceway::cli
