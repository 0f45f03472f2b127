#include "cli/run/mismatch.h"

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <set>
#include <string_view>

#include "base/error.h"
#include "base/settings/setting_values.h"
#include "cli/common/environment.h"
#include "cli/common/helper_process.h"
#include "cli/run/launcher_options.h"
#include "endpoint/address.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

// A launcher that takes longer to answer is ended, so that the job itself can start.
constexpr Duration kLauncherTimeout = 30s;

// This script prints a mark, the host, and its wire version or what it lacks. Its arguments are the
// command and the library.
constexpr const char* kHostScript =
    R"(if [ -r "$1" ] && [ -x "$0" ]; then v=$("$0" --wire-version) || v=broken; else v=missing; fi;)"
    R"( echo roceway-host $(uname -n) $v)";

bool is_own_mpirun(const std::string& word) {
  std::error_code ignored;
  return std::filesystem::equivalent(find_program(word), ROCEWAY_OPEN_MPI_LAUNCHER, ignored);
}

// The next two functions give the launcher's commands for one process on each host, or no command
// if the hosts are not to be asked.

// App contexts that list their hosts are asked together, and each other set of hosts by itself.
std::set<Words> mpirun_on_each_host(const Words& command) {
  const bool has_default_hosts = std::ranges::any_of(
      std::initializer_list<const char*>{"SLURM_JOB_ID", "PBS_NODEFILE", "LSB_JOBID", "PE_HOSTFILE",
                                         "OMPI_MCA_orte_default_hostfile",
                                         "PRTE_MCA_prte_default_hostfile"},
      [](const char* name) { return !variable(name).empty(); });
  const auto append = [](Words& words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
  };
  Words start{command.front(), "--map-by", "ppr:1:node", "--bind-to", "none"};
  std::set<Words> passed_on;
  std::set<Words> host_options;
  std::string listed;
  bool uses_default_hosts = false;
  bool names_default_hosts = false;
  for (const Options& context : mpirun_contexts(std::span{command}.subspan(1))) {
    Words own;
    std::string hosts;
    bool has_file = false;
    bool has_program = true;
    for (const Option& option : context) {
      if (option.is({"h", "help", "V", "version"})) return {};
      if (option.is({"app"})) has_program = false;
      if (option.is({"H", "host"})) {
        hosts += ',' + option.value();
        append(own, option.words);
      } else if (option.is({"hostfile", "machinefile"})) {
        has_file = true;
        append(own, option.words);
      } else if (option.is({"mca", "gmca", "omca", "gomca", "prtemca", "pmixmca", "tune", "amca",
                            "default-hostfile", "prefix", "noprefix", "launch-agent",
                            "allow-run-as-root"})) {
        names_default_hosts |= option.is({"default-hostfile"});
        if (passed_on.insert(option.words).second) append(start, option.words);
      }
    }
    if (has_file) host_options.insert(own);
    if (!has_file) listed += hosts;
    uses_default_hosts |= has_program && own.empty();
  }
  if (!listed.empty()) host_options.insert({"--host", listed.substr(1)});
  if (uses_default_hosts && (has_default_hosts || names_default_hosts)) {
    host_options.insert(Words{});
  }
  std::set<Words> commands;
  for (const Words& options : host_options) {
    Words words = start;
    append(words, options);
    commands.insert(words);
  }
  return commands;
}

// The hosts are not asked outside a job, where srun would queue one. Nor are they for a step on a
// part of the nodes, which is usually one of many.
std::set<Words> srun_on_each_host(const Words& command) {
  const std::string nodes = variable("SLURM_JOB_NUM_NODES");
  if (variable("SLURM_JOB_ID").empty() || nodes.empty()) return {};
  for (const Option& option : slurm_options(std::span{command}.subspan(1))) {
    if (option.is({"N", "nodes"}) && option.value() == nodes) continue;
    if (option.is({"N", "nodes", "w", "nodelist", "F", "nodefile", "x", "exclude", "r", "relative",
                   "exact", "exclusive", "jobid", "het-group"})) {
      return {};
    }
  }
  return {Words{command.front(), "--nodes=" + nodes, "--ntasks=" + nodes, "--ntasks-per-node=1",
                "--overlap", "--mpi=none", "--job-name=roceway-hosts"}};
}

std::string list_of(Words hosts) {
  constexpr std::size_t kShown = 8;
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  const std::string list = join(std::span{hosts}.first(std::min(hosts.size(), kShown)), ", ");
  return hosts.size() <= kShown ? list
                                : list + " and " + std::to_string(hosts.size() - kShown) + " more";
}

}  // namespace

std::vector<std::string> check_launcher(std::span<char* const> command) {
  const std::string path = find_program(command.front());
  if (path.empty() || !is_mpirun(path) || is_own_mpirun(path)) return {};
  const std::string output = output_of({path, "--version"}, kLauncherTimeout);
  const std::string first_line = output.substr(0, output.find('\n'));
  const std::string own = "Open MPI " ROCEWAY_OPEN_MPI_VERSION " (" ROCEWAY_OPEN_MPI_LAUNCHER ")";
  if (first_line.ends_with(") " ROCEWAY_OPEN_MPI_VERSION)) {
    return {quote(path) + " is not the mpirun that Roceway was built for, " + own +
            ". It has the same version, and will do if it is a wrapper around that one"};
  }
  throw Error{quote(path) + " gives its version as " + quote(first_line) +
              ", but this Roceway was built for " + own +
              ". Use that mpirun, or build Roceway again with --with-ompi. Another MPI that runs " +
              "on UCX can use `roceway run --ucx`"};
}

std::vector<std::string> check_hosts(const Installation& installation, Route route,
                                     std::span<char* const> command) {
  const Words given{command.begin(), command.end()};
  std::set<Words> launches;
  if (is_own_mpirun(given.front())) launches = mpirun_on_each_host(given);
  if (std::filesystem::path{given.front()}.filename() == "srun") {
    launches = srun_on_each_host(given);
  }
  if (launches.empty()) return {};
  const std::string& library = route == Route::kUcx ? installation.ucx_transport : installation.pml;
  std::string output;
  for (Words words : launches) {
    words.insert(words.end(), {"/bin/sh", "-c", kHostScript, installation.command, library});
    output += output_of(words, kLauncherTimeout) + '\n';
  }

  std::map<std::string, Words> hosts_by_answer;
  for (const std::string& line : split(output, "\n")) {
    const Words fields = split(line, " \t\r");  // The mark, the host and the answer.
    if (fields.size() >= 3 && fields[0] == "roceway-host")
      hosts_by_answer[fields[2]].push_back(fields[1]);
  }

  if (hosts_by_answer.empty()) {
    return {"no host answered when " + quote(command.front()) +
            " was used to ask for its Roceway, " +
            "so one without it may go unnamed. --no-host-check leaves the question out"};
  }
  const std::string own = std::to_string(endpoint::kWireVersion);
  std::vector<std::string> warnings;
  for (const auto& [answer, hosts] : hosts_by_answer) {
    if (answer == own) continue;
    std::string text = "Roceway ";
    if (answer == "missing") {
      text += "is missing on " + list_of(hosts) + ": it looked for " + quote(installation.command) +
              " and " + quote(library) + ". Install it at the same path on every host";
    } else if (answer == "broken") {
      text +=
          "does not run on " + list_of(hosts) + ". Try " + quote(installation.command) + " there";
    } else {
      text += "has wire version " + quote(answer) + " on " + list_of(hosts) + ", and " + own +
              " here. Install the same release on every host";
    }
    warnings.push_back(std::move(text));
  }
  return warnings;
}

}  // namespace roceway::cli
