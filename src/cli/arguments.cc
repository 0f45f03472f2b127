#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <string_view>

#include "base/settings/setting_values.h"
#include "cli/common/lists.h"
#include "cli/stat/metrics_server.h"
#include "endpoint/address.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

constexpr int kUsageStatus = 2;
constexpr const char* kNoHostCheckHelp =
    "Do not first have the launcher ask each host whether it has this Roceway";

// Where the command of `roceway run` or `roceway compare` starts. The parser never sees it: its
// words are not ours, even where they read "env" or "--help".
std::size_t command_start(std::span<char*> argv) {
  if (argv.size() < 2 || !among(argv[1], {"run", "compare"})) return argv.size();
  for (std::size_t i = 2; i < argv.size(); ++i) {
    const std::string_view word{argv[i]};
    if (word == "--") return i + 1;
    if (!word.starts_with('-')) return i;
    if (word == "--runs") ++i;
  }
  return argv.size();
}

// Adds an option whose value `store` reads. `store` returns false for a value that is not allowed.
CLI::Option* add_value(CLI::App& command, const std::string& name, const std::string& help,
                       const std::string& allowed, std::function<bool(const std::string&)> store) {
  return command.add_option_function<std::string>(
      name,
      [name, allowed, store = std::move(store)](const std::string& text) {
        if (store(text)) return;
        throw CLI::ValidationError{name, quote(text) + " is not allowed; allowed: " + allowed};
      },
      help);
}

std::optional<std::uint32_t> parse_rounds(std::string_view text) {
  text = bare_value(text);
  if (is_all(text)) return UINT32_MAX;
  const auto count = parse_size(text);
  return count > 0U ? std::optional{static_cast<std::uint32_t>(
                          std::min<std::uint64_t>(*count, UINT32_MAX))}
                    : std::nullopt;
}

// "100M", "100 MB/s", "1.5GB/s".
std::optional<double> parse_bandwidth(std::string_view text) {
  text = bare_value(text);
  // A lower-case b means bits, which parse_size() would take for bytes.
  if (text.ends_with("b/s")) return std::nullopt;
  if (text.ends_with("/s")) text.remove_suffix(2);
  const auto size = parse_size(text);
  return size ? std::optional{static_cast<double>(*size)} : std::nullopt;
}

CLI::App* add_check(CLI::App& app, CheckRequest& request) {
  CLI::App* check = app.add_subcommand("check", "Test every path between the hosts of a job");
  check->add_flag("--json", request.json, "Print JSON");
  check->add_option("--html", request.page, "Also write a page with a heat map")->type_name("FILE");
  add_value(*check, "--min-bandwidth", "Call a path slow below this many bytes a second",
            "bytes a second, such as 0, 500M or 2GB/s",
            [&request](const std::string& text) {
              return (request.least_bandwidth = parse_bandwidth(text)).has_value();
            })
      ->type_name("SIZE");
  add_value(*check, "--rounds",
            "Let each host meet this many others; by default all, or 6 of over 32 hosts",
            "all, or a number from 1",
            [&request](const std::string& text) {
              return (request.rounds = parse_rounds(text)).has_value();
            })
      ->type_name("N");
  check->footer(
      "The status is 1 if there is a fault.\n"
      "Examples: roceway run mpirun --map-by ppr:1:node roceway check\n"
      "          srun --mpi=pmix --ntasks-per-node=1 roceway check --html fabric.html");
  return check;
}

CLI::App* add_stat(CLI::App& app, StatRequest& request) {
  CLI::App* stat = app.add_subcommand("stat", "Show the jobs that run on this host");
  stat->add_flag("--once", request.once,
                 "Print one view and end, as when the output is no terminal");
  CLI::Option* json = stat->add_flag("--json", request.json, "Print JSON, once");
  stat->add_flag("--prometheus", request.prometheus, "Print Prometheus metrics, once")
      ->excludes(json);
  add_value(*stat, "--listen", "Serve those metrics over HTTP, by default at 127.0.0.1:9791",
            "PORT, which is on loopback, or ADDRESS:PORT, such as 0.0.0.0:9791 or [::1]:9791",
            [&request](const std::string& text) {
              return (request.listen = parse_listen_address(text)).has_value();
            })
      ->type_name("[[ADDRESS:]PORT]")
      ->expected(0, 1)
      ->excludes(json);
  add_value(*stat, "--interval", "The time over which rates are taken, by default 1s",
            "a time from 10ms to 1h",
            [&request](const std::string& text) {
              request.interval = parse_duration(bare_value(text)).value_or(0s);
              return request.interval >= 10ms && request.interval <= 1h;
            })
      ->type_name("TIME");
  stat->add_flag("--ranks", request.every_rank, "List every rank, also of a job with many here");
  stat->add_flag("--containers", request.containers,
                 "Include jobs that run under other host names");
  return stat;
}

CLI::App* add_why(CLI::App& app, WhyRequest& request) {
  CLI::App* why = app.add_subcommand("why", "Ask all ranks of a job why it does not go on");
  why->add_option("JOB", request.job,
                  "Its name, batch job, program or a rank's process; by default each job here");
  why->add_flag("--json", request.json, "Print JSON");
  why->add_flag("--containers", request.containers, "Include jobs that run under other host names");
  why->footer("Run it on any host of the job. The status is 3 if a job is stuck.");
  return why;
}

CLI::App* add_report(CLI::App& app, ReportRequest& request) {
  CLI::App* report = app.add_subcommand("report", "Explain the report that a job has left");
  report->add_option("FILE", request.path, "The report, or a folder for the latest one in it")
      ->required();
  report
      ->add_option("--html", request.page,
                   "Also write a page with the traffic, the waits and the sizes")
      ->type_name("OUT");
  report->add_flag("--json", request.json, "Print the findings as JSON");
  report->add_flag("--ranks", request.every_rank, "List every rank, and all its last operations");
  report->footer(
      "Example: ROCEWAY_REPORT=reports roceway run mpirun -np 2 ./app\n"
      "         roceway report reports --html app.html");
  return report;
}

CLI::App* add_compare(CLI::App& app, CompareRequest& request) {
  CLI::App* compare = app.add_subcommand(
      "compare", "Time a job on Roceway and on stock Open MPI, several times each");
  add_value(*compare, "--runs", "The runs on each side, by default 5", "a number from 1 to 100",
            [&request](const std::string& text) {
              const std::uint64_t runs = parse_size(bare_value(text)).value_or(0);
              request.runs = static_cast<unsigned>(runs);
              return runs >= 1 && runs <= 100;
            })
      ->type_name("N");
  compare->add_flag("--json", request.json, "Print JSON");
  compare->add_flag("--show-output", request.show_output,
                    "Show the job's output, on standard error");
  compare->add_flag("!--no-host-check", request.check_hosts, kNoHostCheckHelp);
  compare->add_option("COMMAND", "The launcher, and its arguments")->type_name("...");
  compare->footer("Example: roceway compare mpirun -np 64 ./app");
  return compare;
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
  bool gpu = false;
  const char* gpu_help = "Make MPIX_Query_cuda_support and MPIX_Query_rocm_support say yes";
  const auto add_route_flags = [&](CLI::App* command) {
    CLI::Option* const ucx_flag = command->add_flag("--ucx", ucx, ucx_help);
    command->add_flag("--gpu", gpu, gpu_help)->excludes(ucx_flag);
  };
  add_route_flags(run);
  bool no_host_check = false;
  run->add_flag("--no-host-check", no_host_check, kNoHostCheckHelp);
  run->add_option("COMMAND", "The launcher or program, and its arguments")->type_name("...");

  bool module_file = false;
  CLI::App* env = app.add_subcommand("env", "Print the variables that make Roceway the default");
  add_route_flags(env);
  env->add_flag("--module", module_file, "Print a Tcl module file, and not shell commands");
  env->footer("Example: eval \"$(roceway env)\"");

  CLI::App* info = app.add_subcommand("info", "Print this host's rails, limits and settings");
  const auto info_flag = [info](const char* name, const std::string& help) {
    return info->add_flag(name, help);
  };
  CLI::Option* settings = info_flag("--settings", "Describe every setting");
  CLI::Option* counters = info_flag("--counters", "Describe every counter")->excludes(settings);
  CLI::Option* json = info_flag("--json", "Print JSON");
  CLI::Option* markdown = info_flag("--markdown", "Print a page of the docs")->excludes(json);
  InfoRequest request;
  add_value(*info, "--hosts", "Judge the limits for a job on so many hosts, by default 100",
            "a number from 1 to 1000000",
            [&request](const std::string& text) {
              const std::uint64_t hosts = parse_size(bare_value(text)).value_or(0);
              request.hosts = static_cast<unsigned>(hosts);
              return hosts >= 1 && hosts <= 1'000'000;
            })
      ->type_name("N");
  info->footer("The status is 1 if no job could start on this host.");

  CheckRequest check_request;
  const CLI::App* check = add_check(app, check_request);
  StatRequest stat_request;
  const CLI::App* stat = add_stat(app, stat_request);
  WhyRequest why_request;
  const CLI::App* why = add_why(app, why_request);
  ReportRequest report_request;
  const CLI::App* report = add_report(app, report_request);
  CompareRequest compare_request;
  const CLI::App* compare = add_compare(app, compare_request);

  const std::size_t start = command_start(argv);
  try {
    app.parse(static_cast<int>(start), argv.data());
    if (app.get_subcommands().empty())
      throw CLI::RequiredError{"One of check, stat, why, report, compare, run, env and info"};
    if ((*run || *compare) && start == argv.size()) throw CLI::RequiredError{"COMMAND"};
    if (*markdown && !*settings && !*counters) {
      throw CLI::RequiresError{"--markdown", "--settings or --counters"};
    }
  } catch (const CLI::ParseError& error) {
    return Exit{app.exit(error) == 0 ? 0 : kUsageStatus};
  }

  const Route pml = gpu ? Route::kPmlForGpus : Route::kPml;
  const Route route = ucx ? Route::kUcx : pml;
  if (*run) return RunRequest{route, argv.subspan(start), !no_host_check};
  if (*env) return EnvRequest{route, module_file};
  if (*check) return check_request;
  if (*stat) return stat_request;
  if (*why) return why_request;
  if (*report) return report_request;
  compare_request.command = argv.subspan(start);
  if (*compare) return compare_request;
  if (*settings) request.topic = Topic::kSettings;
  if (*counters) request.topic = Topic::kCounters;
  if (*json) request.format = Format::kJson;
  if (*markdown) request.format = Format::kMarkdown;
  return request;
}

}  // namespace roceway::cli
