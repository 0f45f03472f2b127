#include "cli/report/command.h"

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/os/files.h"
#include "base/os/new_file.h"
#include "base/settings/setting_values.h"
#include "cli/common/output.h"
#include "cli/report/job_report.h"
#include "report/reading.h"

namespace roceway::cli {
namespace {

namespace fs = std::filesystem;

bool starts_as_a_report(const fs::path& path) {
  std::string start(64, '\0');
  std::ifstream{path}.read(start.data(), std::ssize(start));
  return start.find(report::kFormat) != std::string::npos;
}

std::string latest_report(const std::string& folder) {
  fs::path latest;
  auto latest_time = fs::file_time_type::min();
  for (const std::string& name : list_folder(folder)) {
    const fs::path path = fs::path{folder} / name;
    std::error_code gone;
    if (!name.ends_with(".json") || !fs::is_regular_file(path, gone)) continue;
    const auto time = fs::last_write_time(path, gone);
    if (time < latest_time || !starts_as_a_report(path)) continue;
    latest = path;
    latest_time = time;
  }
  if (latest.empty()) {
    throw Error{quote(folder) + " has no report that this user can read; a job leaves one if " +
                "ROCEWAY_REPORT names the folder"};
  }
  report("the latest report there is " + quote(latest.string()));
  return latest;
}

void write_page(const std::string& path, const std::string& html) {
  std::error_code missing;
  const fs::file_status status = fs::symlink_status(path, missing);
  // A link or a device, such as /dev/stdout, is to be written to and not replaced.
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    if (std::ofstream{path} << html << std::flush) return;
    const std::string cause = describe_errno();
    throw Error{"cannot write " + quote(path) + ": " + cause};
  }
  NewFile file{path, DEFFILEMODE};
  file.append(html);
  file.commit();
}

}  // namespace

void run_report(const ReportRequest& request) {
  std::error_code missing;
  const std::string path =
      fs::is_directory(request.path, missing) ? latest_report(request.path) : request.path;
  if (fs::equivalent(path, request.page, missing)) {
    throw Error{"--html names the report itself, " + quote(path) + "; give the page another name"};
  }
  const report::Job job = report::read_report(path);
  const std::vector<report::Finding> findings = report::find_causes(job);
  print(request.json ? job_as_json(job, findings) : job_as_text(job, findings, request.every_rank));
  if (!request.page.empty()) write_page(request.page, job_as_page(job, findings));
}

}  // namespace roceway::cli
