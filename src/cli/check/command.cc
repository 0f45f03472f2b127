#include "cli/check/command.h"

#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/settings/setting_values.h"
#include "cli/check/report.h"
#include "cli/common/job_settings.h"
#include "cli/common/lldp.h"
#include "cli/common/output.h"

namespace roceway::cli {
namespace {

bool write_file(const std::string& path, const std::string& text) {
  std::FILE* const file = std::fopen(path.c_str(), "we");
  if (file == nullptr) return false;
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  return std::fclose(file) == 0 && written;
}

}  // namespace

int run_check(const CheckRequest& request) {
  bool failed = false;
  const auto on_report = [&](const check::Report& result) {
    print(request.json ? check_as_json(result) : check_as_text(result));
    failed = result.has_fault();
    if (request.page.empty() || write_file(request.page, check_as_page(result))) return;
    report("cannot write " + quote(request.page) + ": " + describe_errno());
    failed = true;
  };
  const JobSettings job = job_settings();
  check::run_check({job.settings, job.problem, job.warnings, ask_lldpd(), request.rounds},
                   {request.least_bandwidth}, {report, on_report});
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace roceway::cli
