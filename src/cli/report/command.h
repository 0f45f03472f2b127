// `roceway report`.
#pragma once

#include <string>

namespace roceway::cli {

struct ReportRequest {
  std::string path;  // A report, or a folder whose latest report is meant.
  std::string page;  // The file for the HTML, if any.
  bool json = false;
  bool every_rank = false;
};

// Throws Error.
void run_report(const ReportRequest& request);

}  // namespace roceway::cli
