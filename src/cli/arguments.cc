#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <string_view>

#include "endpoint/address.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

constexpr int kUsageStatus = 2;

// Where the command of `roceway run` starts. The parser never sees it: its words are not ours,
// even where they read "env" or "--help".
std::size_t command_start(std::span<char*> argv) {
  if (argv.size() < 2 || std::string_view{argv[1]} != "run") return argv.size();
  for (std::size_t i = 2; i < argv.size(); ++i) {
    const std::string_view word{argv[i]};
    if (word == "--") return i + 1;
    if (!word.starts_with('-')) return i;
  }
  return argv.size();
}

}  // namespace

Request parse_arguments(std::span<char*> argv) {
  CLI::App app{"Roceway carries MPI over Ethernet as RoCE.", "roceway"};
  app.set_version_flag("--version", "roceway " PACKAGE_VERSION);
  app.add_flag_callback(
      "--wire-version",
      [] {
        throw CLI::CallForVersion{std::to_string(endpoint::kWireVersion), 0};
      },
      "Print the number that must be the same on all hosts of a job");
  app.require_subcommand(0, 1);
  app.footer("Example: roceway run mpirun -np 2 ./app");

  bool ucx = false;
  const char* ucx_help = "Make Roceway the network transport of stock UCX, and not Open MPI's PML";
  CLI::App* run = app.add_subcommand("run", "Run a launcher or a program with Roceway selected");
  run->add_flag("--ucx", ucx, ucx_help);
  bool no_host_check = false;
  run->add_flag("--no-host-check", no_host_check,
                "Do not first have the launcher ask each host whether it has this Roceway");
  run->add_option("COMMAND", "The launcher or program, and its arguments")->type_name("...");

  bool module_file = false;
  CLI::App* env = app.add_subcommand("env", "Print the variables that `run` sets");
  env->add_flag("--ucx", ucx, ucx_help);
  env->add_flag("--module", module_file, "Print a Tcl module file, and not shell commands");
  env->footer("Example: eval \"$(roceway env)\"");

  CLI::App* info = app.add_subcommand("info", "Print the version, paths and settings in force");
  const auto info_flag = [info](const char* name, const std::string& help) {
    return info->add_flag(name, help);
  };
  CLI::Option* settings = info_flag("--settings", "Describe every setting");
  CLI::Option* counters = info_flag("--counters", "Describe every counter")->excludes(settings);
  CLI::Option* json = info_flag("--json", "Print JSON");
  CLI::Option* markdown = info_flag("--markdown", "Print a page of the docs")->excludes(json);

  const std::size_t start = command_start(argv);
  try {
    app.parse(static_cast<int>(start), argv.data());
    if (app.get_subcommands().empty()) throw CLI::RequiredError{"One of run, env and info"};
    if (*run && start == argv.size()) throw CLI::RequiredError{"COMMAND"};
    if (*markdown && !*settings && !*counters) {
      throw CLI::RequiresError{"--markdown", "--settings or --counters"};
    }
  } catch (const CLI::ParseError& error) {
    return Exit{app.exit(error) == 0 ? 0 : kUsageStatus};
  }

  const Route route = ucx ? Route::kUcx : Route::kPml;
  if (*run) return RunRequest{route, argv.subspan(start), !no_host_check};
  if (*env) return EnvRequest{route, module_file};
  InfoRequest request;
  if (*settings) request.topic = Topic::kSettings;
  if (*counters) request.topic = Topic::kCounters;
  if (*json) request.format = Format::kJson;
  if (*markdown) request.format = Format::kMarkdown;
  return request;
}

}  // namespace roceway::cli
