// The roceway command.
#include <cstdlib>

#include "base/error.h"
#include "cli/arguments.h"
#include "cli/common/helper_process.h"
#include "cli/common/output.h"
#include "cli/run/mismatch.h"
#include "cli/run/scripts.h"

namespace roceway::cli {
namespace {

std::vector<Variable> variables_for(Route route, Scope scope, std::span<char* const> command) {
  const Launch launch = plan_launch(Installation::locate(), route, scope, command);
  warn(launch.warnings);
  return launch.variables;
}

// Becomes the command, so that signals and the exit status need no relaying.
int serve(const RunRequest& request) {
  const std::vector<Variable> variables =
      variables_for(request.route, Scope::kOneCommand, request.command);
  if (request.route != Route::kUcx) warn(check_launcher(request.command));
  if (request.check_hosts) {
    warn(check_hosts(Installation::locate(), request.route, request.command));
  }
  for (const auto& [name, value] : variables) {
    if (setenv(name.c_str(), value.c_str(), 1) != 0) throw Error{"cannot set " + name};
  }
  return execute(request.command);
}

int serve(const EnvRequest& request) {
  const std::vector<Variable> variables =
      variables_for(request.route, request.module_file ? Scope::kModule : Scope::kShell, {});
  print(request.module_file ? module_file(variables) : shell_script(variables));
  return EXIT_SUCCESS;
}

int serve(const InfoRequest& request) {
  const Description description = describe(request.topic, request.format, request.hosts);
  print(description.text);
  return description.has_problem ? EXIT_FAILURE : EXIT_SUCCESS;
}

int serve(const CheckRequest& request) { return run_check(request); }

int serve(const StatRequest& request) { return run_stat(request); }

int serve(const WhyRequest& request) { return run_why(request); }

int serve(const ReportRequest& request) {
  run_report(request);
  return EXIT_SUCCESS;
}

int serve(const CompareRequest& request) { return run_compare(request); }

int serve(const Exit& exit) { return exit.status; }

}  // namespace
}  // namespace roceway::cli

int main(int argc, char** argv) {
  namespace cli = roceway::cli;
  try {
    return std::visit([](const auto& request) { return cli::serve(request); },
                      cli::parse_arguments({argv, static_cast<std::size_t>(argc)}));
  } catch (const std::exception& error) {
    cli::report(error.what());
    return EXIT_FAILURE;
  }
}
