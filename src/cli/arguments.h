// The command line of `roceway`.
#pragma once

#include <span>
#include <variant>

#include "cli/check/command.h"
#include "cli/compare/command.h"
#include "cli/info/info.h"
#include "cli/report/command.h"
#include "cli/run/launch.h"
#include "cli/stat/command.h"
#include "cli/why/command.h"

namespace roceway::cli {

struct RunRequest {
  Route route = Route::kPml;
  std::span<char*> command;  // The end of argv, so a null pointer follows it.
  bool check_hosts = true;
};

struct EnvRequest {
  Route route = Route::kPml;
  bool module_file = false;
};

struct InfoRequest {
  Topic topic = Topic::kOverview;
  Format format = Format::kText;
  unsigned hosts = 100;
};

// The help, the version or a complaint has been printed, and nothing is left to do.
struct Exit {
  int status = 0;
};

using Request = std::variant<RunRequest, EnvRequest, InfoRequest, CheckRequest, StatRequest,
                             WhyRequest, ReportRequest, CompareRequest, Exit>;

[[nodiscard]] Request parse_arguments(std::span<char*> argv);

}  // namespace roceway::cli
