#include "cli/run/export_lists.h"

#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/settings/setting_values.h"
#include "cli/common/environment.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

// Splits a list as srun does: quotes protect commas, and NONE ends it.
Words entries_of(const std::string& list) {
  Words entries(1);
  char open_quote = 0;
  for (const char c : list) {
    if (c == ',' && open_quote == 0) {
      entries.emplace_back();
      continue;
    }
    if (c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (c == '"' || c == '\'')) {
      open_quote = c;
    }
    entries.back() += c;
  }
  const auto is_none = [](const std::string& entry) {
    return strcasecmp(entry.c_str(), "NONE") == 0;
  };
  entries.erase(std::ranges::find_if(entries, is_none), entries.end());
  std::erase(entries, "");
  return entries;
}

bool has_all(const Words& entries) {
  return std::ranges::any_of(
      entries, [](const std::string& entry) { return strcasecmp(entry.c_str(), "ALL") == 0; });
}

// sbatch also takes options from its environment, and from the head of the script.
Options implied_sbatch_options(std::span<const std::string> arguments) {
  Words words;
  if (const std::string list = variable("SBATCH_EXPORT"); !list.empty()) {
    words.push_back("--export=" + list);
  }
  for (const std::string& path : arguments) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) continue;
    std::ifstream script{path};
    if (script.get() != '#' || script.get() != '!') continue;
    for (std::string line; std::getline(script, line);) {
      if (!line.starts_with("#SBATCH")) continue;
      const Words directive = split(line, " \t\r\"'");
      // A stray word, as from a quoted value, must not hide the options behind it.
      for (auto word = directive.begin(); word != directive.end(); ++word) {
        if (!word->starts_with("--") || !Option::from(*word).is({"export", "export-file"}))
          continue;
        words.push_back(*word);
        if (word->find('=') == std::string::npos && word + 1 != directive.end()) {
          words.push_back(word[1]);
        }
      }
    }
    break;
  }
  return slurm_options(words);
}

}  // namespace

Words check_export_options(const Words& command) {
  Words pairs;
  for (auto word = command.begin(); word != command.end(); ++word) {
    const std::string launcher = std::filesystem::path{*word}.filename();
    const std::span arguments{word + 1, command.end()};
    Options options;
    if (launcher == "sbatch") options = implied_sbatch_options(arguments);
    if (among(launcher, {"srun", "sbatch"})) {
      std::ranges::move(slurm_options(arguments), std::back_inserter(options));
    }
    // A wrapper such as env may set a list after ours.
    if (word->starts_with("SLURM_EXPORT_ENV=") || word->starts_with("SRUN_EXPORT_ENV=")) {
      options.push_back({"export", {word->substr(word->find('=') + 1)}, {}});
    }
    for (const Option& option : options) {
      if (!option.is({"export", "export-file"})) continue;
      const Words entries = entries_of(option.value());
      if (!has_all(entries)) {
        throw Error{"with --" + option.name + "=" + quote(option.value()) + " Slurm would not " +
                    "hand on the variables that select Roceway. Put `roceway run` behind srun's " +
                    "options, before the program"};
      }
      pairs.insert(pairs.end(), entries.begin(), entries.end());
    }
  }
  return pairs;
}

std::vector<Variable> extend_export_lists(const std::vector<Variable>& needed) {
  std::vector<Variable> lists;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view pair{*each};
    // A component of a heterogeneous job has a suffix.
    if (!pair.starts_with("SLURM_EXPORT_ENV") && !pair.starts_with("SRUN_EXPORT_ENV")) continue;
    const std::string name{pair.substr(0, pair.find('='))};
    Words entries = entries_of(variable(name));
    if (has_all(entries)) continue;
    // Of two entries for a variable the last counts.
    for (const Variable& own : needed) {
      std::erase(entries, own.name);
      entries.push_back(own.name);
    }
    lists.push_back({name, join(entries, ",")});
  }
  return lists;
}

// The mpirun of Open MPI 4 refuses -x beside mca_base_env_list, but not beside the internal list,
// which it fills from --tune files. It also refuses both lists at once, so we join the user's list
// if there is one.
void forward_through_mpirun(const Words& command, const std::vector<Assignment>& assignments,
                            const std::string& option, Launch& launch) {
  std::string list_name = "OMPI_MCA_mca_base_env_list";
  if (std::ranges::any_of(assignments, [&](const Assignment& each) {
        return each.name == list_name && each.origin == kCommand;
      })) {
    throw Error{"with " + option +
                ", mca_base_env_list cannot be set in the command. Use -x, or set " + list_name +
                " before `roceway run`"};
  }
  char separator = ';';
  constexpr bool kHasInternalList = ROCEWAY_OPEN_MPI_VERSION[0] == '4';
  if (kHasInternalList && variable(list_name).empty()) {
    list_name += "_internal";
  } else if (const std::string chosen = variable(list_name + "_delimiter"); !chosen.empty()) {
    separator = chosen.front();
  }
  std::string list = variable(list_name);
  for (const Variable& each : launch.variables) list = append(list, separator, each.name);
  launch.variables.push_back({list_name, list});

  if (kHasInternalList && std::ranges::any_of(command, [](std::string_view word) {
        return word == "--tune" || word == "-tune";
      })) {
    launch.warnings.emplace_back(
        "with " + option + ", mpirun ignores -x in a --tune file; give -x on the command line");
  }
}

}  // namespace roceway::cli
