#include "cli/info/info.h"

#include <unistd.h>

#include <sstream>

#include "base/error.h"
#include "base/settings/setting_sources.h"
#include "base/text.h"
#include "cli/common/installation.h"
#include "cli/common/job_settings.h"
#include "cli/info/gpu_report.h"
#include "cli/info/host_report.h"
#include "cli/info/reference.h"
#include "cli/run/launch.h"
#include "fabric/survey/host_survey.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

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

}  // namespace

Description describe(Topic topic, Format format, unsigned hosts) {
  if (topic == Topic::kOverview) return describe_overview(format, hosts);
  return {topic == Topic::kSettings ? describe_settings(format) : describe_counters(format)};
}

}  // namespace roceway::cli
