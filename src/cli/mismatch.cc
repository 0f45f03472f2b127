#include "cli/mismatch.h"

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <sstream>
#include <string_view>

#include "base/error.h"
#include "base/setting_values.h"
#include "cli/environment.h"
#include "cli/helper_process.h"
#include "cli/launcher_options.h"
#include "endpoint/address.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

constexpr Duration kPatience = 30s;

// Prints a mark, the host, and its wire version or what it lacks. It is given the command and the
// library.
constexpr const char* kQuestion =
    R"(if [ -r "$1" ] && [ -x "$0" ]; then v=$("$0" --wire-version) || v=broken; else v=missing; fi;)"
    R"( echo roceway-host $(uname -n) $v)";

bool is_mpirun(const std::string& word) {
  return among(std::filesystem::path{word}.stem().string(),
               {"mpirun", "mpiexec", "orterun", "oshrun"});
}

bool is_own_mpirun(const std::string& word) {
  std::error_code ignored;
  return std::filesystem::equivalent(find_program(word), ROCEWAY_OPEN_MPI_LAUNCHER, ignored);
}

// These two give the launcher's words for one process on each host, or none if it is not to ask.

Words mpirun_on_each_host(std::span<char* const> command) {
  bool has_hosts = std::ranges::any_of(
      std::initializer_list<const char*>{"SLURM_JOB_ID", "PBS_NODEFILE", "LSB_JOBID", "PE_HOSTFILE",
                                         "OMPI_MCA_orte_default_hostfile",
                                         "PRTE_MCA_prte_default_hostfile"},
      [](const char* name) { return !variable(name).empty(); });
  Words words{command.front(), "--map-by", "ppr:1:node", "--bind-to", "none"};
  for (const Words& option : options_of(command)) {
    const std::string_view name = option_name(option.front());
    if (among(name, {"h", "help", "V", "version"})) return {};
    const bool names_hosts =
        among(name, {"H", "host", "hostfile", "machinefile", "default-hostfile"});
    has_hosts |= names_hosts;
    if (names_hosts || among(name, {"mca", "gmca", "prtemca", "pmixmca", "prefix", "launch-agent",
                                    "allow-run-as-root"})) {
      words.insert(words.end(), option.begin(), option.end());
    }
  }
  return has_hosts ? words : Words{};
}

// Outside a job it would queue one. A step on a part of the nodes is usually one of many.
Words srun_on_each_host(std::span<char* const> command) {
  const std::string nodes = variable("SLURM_JOB_NUM_NODES");
  if (variable("SLURM_JOB_ID").empty() || nodes.empty()) return {};
  for (const Words& option : options_of(command)) {
    const std::string& word = option.front();
    const bool has_all_nodes = word == "-N" + nodes || word == "--nodes=" + nodes ||
                               option == Words{"-N", nodes} || option == Words{"--nodes", nodes};
    if (has_all_nodes) continue;
    if (among(word.substr(0, 2), {"-N", "-w", "-r"}) ||
        among(option_name(word), {"nodes", "nodelist", "relative", "exact", "exclusive"})) {
      return {};
    }
  }
  return {command.front(), "--nodes=" + nodes, "--ntasks=" + nodes,       "--ntasks-per-node=1",
          "--overlap",     "--mpi=none",       "--job-name=roceway-hosts"};
}

std::string list_of(Words hosts) {
  constexpr std::size_t kShown = 8;
  std::ranges::sort(hosts);
  std::string list;
  for (std::size_t i = 0; i < std::min(hosts.size(), kShown); ++i) {
    list += (i == 0 ? "" : ", ") + hosts[i];
  }
  return hosts.size() <= kShown ? list
                                : list + " and " + std::to_string(hosts.size() - kShown) + " more";
}

}  // namespace

std::vector<std::string> check_launcher(std::span<char* const> command) {
  const std::string path = find_program(command.front());
  if (path.empty() || !is_mpirun(path) || is_own_mpirun(path)) return {};
  const std::string output = output_of({path, "--version"}, kPatience);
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
  Words words;
  if (is_own_mpirun(command.front())) words = mpirun_on_each_host(command);
  if (std::filesystem::path{command.front()}.filename() == "srun") {
    words = srun_on_each_host(command);
  }
  if (words.empty()) return {};
  const std::string& library = route == Route::kUcx ? installation.ucx_transport : installation.pml;
  words.insert(words.end(), {"/bin/sh", "-c", kQuestion, installation.command, library});

  std::map<std::string, Words> hosts_by_answer;
  std::istringstream output{output_of(words, kPatience)};
  for (std::string line; std::getline(output, line);) {
    std::istringstream fields{line};
    std::string mark;
    std::string host;
    std::string answer;
    if (fields >> mark >> host >> answer && mark == "roceway-host") {
      hosts_by_answer[answer].push_back(host);
    }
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
