#include "cli/run/assignments.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/settings/setting_values.h"
#include "cli/common/environment.h"
#include "roceway_config.h"

namespace roceway::cli {
namespace {

constexpr std::string_view kParameter = "OMPI_MCA_";

std::string unquoted(std::string text) {
  std::erase_if(text, [](char c) { return c == '"' || c == '\''; });
  return text;
}

// A parameter has a second name, with that of its project in front.
std::string short_name(std::string name) {
  for (const char* project : {"ompi_", "opal_"}) {
    const std::string start = std::string{kParameter} + project;
    if (name.starts_with(start)) name.replace(0, start.size(), kParameter);
  }
  return name;
}

// Files and lists name further files and lists, and each is read once.
// NOLINTBEGIN(misc-no-recursion)
class Finder {
 public:
  std::vector<Assignment> find(const Words& command) && {
    for (const char* name : {"env_list_delimiter", "param_file_path", "param_file_path_force",
                             "env_list", "envar_file_prefix", "param_file_prefix", "param_files"}) {
      for (const char* start : {"OMPI_MCA_mca_base_", "OMPI_MCA_opal_mca_base_"}) {
        const std::string full = std::string{start} + name;
        follow({short_name(full), variable(full), full});
      }
    }
    const std::string folder = open_mpi_folders().configuration;
    read_parameters(folder + "/openmpi-mca-params.conf", Weight::kDefault);
    read_parameters(variable("HOME") + "/.openmpi/mca-params.conf", Weight::kDefault);
    read_parameters(folder + "/openmpi-mca-params-override.conf", Weight::kBinding);
    read_words(command, kCommand, false);
    return std::move(found_);
  }

 private:
  // The environment beats a default, but not the variables that a file of defaults lists.
  enum class Weight : std::uint8_t { kDefault, kBinding };

  // Options of an mpirun name files. The same options of another program mean something else.
  void read_words(const Words& words, const std::string& origin, bool behind_mpirun) {
    std::set<std::string> of_mpirun;
    const auto note_options = [&](Words::const_iterator first) {
      for (const Options& context : mpirun_contexts({first, words.end()})) {
        for (const Option& option : context) of_mpirun.insert(option.words.front());
      }
    };
    if (behind_mpirun) note_options(words.begin());
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (is_mpirun(*word)) note_options(word + 1);
      if (!word->starts_with('-')) {
        add_pair(*word, origin);
        continue;
      }
      Option option = Option::from(*word);
      option.values.insert(option.values.end(), word + 1,
                           word + std::min<std::ptrdiff_t>(3, words.end() - word));
      if (option.is({"mca", "gmca", "omca", "gomca"}) && option.values.size() >= 2) {
        add({std::string{kParameter} + option.values[0], option.values[1], origin});
      }
      if (option.is({"x", "set-env"})) add_pair(option.value(), origin);
      if (of_mpirun.contains(*word)) read_option(option, origin);
    }
  }

  void read_option(const Option& option, const std::string& origin) {
    const std::string value = option.value();
    if (option.is({"tune", "amca"})) read_parameter_sets(value, Weight::kBinding);
    if (option.is({"app", "configfile"})) {
      for (const Words& line : read_once(value)) read_words(line, quote(value), true);
    }
    if (option.is({"unset-env"})) add({value, "", origin});
    // The remaining options, but for the personality, are options of MPICH's launcher.
    if (among(option.name, {"env", "genv"}) && option.values.size() >= 2) {
      add({value, option.values[1], origin});
    }
    if (among(option.name, {"envnone", "genvnone", "envlist", "genvlist"}) ||
        (option.is({"personality"}) && option.name.size() > 3 && !value.starts_with("ompi"))) {
      throw Error{"with " + quote(option.words.front()) + " the launcher would not hand on the " +
                  "variables that select Roceway. Put `roceway run` behind the launcher's " +
                  "options, before the program"};
    }
  }

  void read_parameter_sets(const std::string& list, Weight weight) {
    for (const std::string& name : split(list, ",:")) {
      for (const std::string& folder : Words{folders_}) {
        read_parameters(std::filesystem::path{folder} / name, weight);
      }
    }
  }

  // A line has options, or NAME = VALUE.
  void read_parameters(const std::string& path, Weight weight) {
    for (const Words& line : read_once(path)) {
      std::string text;
      for (const std::string& word : line) {
        const bool joins = text.empty() || text.ends_with('=') || word.starts_with('=');
        text += (joins ? "" : " ") + word;
      }
      const Words words = split(text, " ");
      for (std::size_t i = 0; i < words.size(); ++i) {
        const std::size_t equals = words[i].find('=');
        Assignment parameter{std::string{kParameter}, "", quote(path)};
        if (among(words[i], {"-x", "--x"}) && i + 1 < words.size()) {
          add_pair(words[++i], quote(path));
        } else if (among(words[i], {"-mca", "--mca"}) && i + 2 < words.size()) {
          parameter.name += words[++i];
          parameter.value = words[++i];
        } else if (equals != std::string::npos) {
          if (words[i].starts_with(kParameter)) parameter.name.clear();
          parameter.name += words[i].substr(0, equals);
          parameter.value = words[i].substr(equals + 1);
        }
        if (parameter.name != kParameter) add(parameter, weight);
      }
    }
  }

  std::vector<Words> read_once(const std::string& path) {
    std::error_code ignored;
    if (std::filesystem::is_fifo(path, ignored)) {
      throw Error{"cannot check that " + quote(path) + " leaves Roceway selected, as it is a " +
                  "pipe. Write it to a file"};
    }
    return read_.insert(path).second ? lines_of(path) : std::vector<Words>{};
  }

  void add_pair(const std::string& pair, const std::string& origin) {
    const std::size_t equals = pair.find('=');
    if (equals != std::string::npos) add({pair.substr(0, equals), pair.substr(equals + 1), origin});
  }

  void add(Assignment assignment, Weight weight = Weight::kBinding) {
    assignment.name = short_name(unquoted(assignment.name));
    assignment.value = unquoted(assignment.value);
    if (weight == Weight::kBinding) found_.push_back(assignment);
    follow(assignment);
  }

  void follow(const Assignment& assignment) {
    constexpr std::string_view kBase = "OMPI_MCA_mca_base_";
    if (!assignment.name.starts_with(kBase)) return;
    const std::string name = assignment.name.substr(kBase.size());
    if (name == "env_list_delimiter") {
      delimiters_ += assignment.value;
    } else if (name.starts_with("env_list")) {
      for (const std::string& pair : split(assignment.value, delimiters_)) {
        add_pair(pair, assignment.origin);
      }
    } else if (name.starts_with("param_file_path")) {
      for (const std::string& folder : split(assignment.value, ":")) folders_.push_back(folder);
    } else if (among(name, {"envar_file_prefix", "param_file_prefix", "param_files"})) {
      read_parameter_sets(assignment.value, Weight::kDefault);
    }
  }

  std::string delimiters_ = ";";
  Words folders_{"", ROCEWAY_OPEN_MPI_PARAMETER_SETS};
  std::set<std::string> read_;
  std::vector<Assignment> found_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<Assignment> find_assignments(const Words& command) { return Finder{}.find(command); }

}  // namespace roceway::cli
