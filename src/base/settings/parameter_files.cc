#include "base/settings/parameter_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <utility>

#include "base/os/files.h"
#include "base/text.h"

namespace roceway {
namespace {

// The tokens are those of Open MPI's opal/util/keyval/keyval_lex.l.
class FileParser {
 public:
  explicit FileParser(std::string_view text) : rest_{text} {}

  std::vector<FileEntry> parse() && {
    while (!rest_.empty()) {
      // Only its line end makes a comment, so a last line without one is read as an entry.
      const bool has_end = rest_.find('\n') != std::string_view::npos;
      if ((has_end && (skip("#") || skip("//"))) || skip("=")) {
        take_until("\n");
      } else if (skip("/*")) {
        take(rest_.find("*/"));
      } else if (const std::string_view word = take_word(); word.empty()) {
        take(1);
      } else {
        continue_after(word);
      }
    }
    return std::move(entries_);
  }

 private:
  static constexpr std::string_view kBlanks = " \t\f\v";

  void continue_after(std::string_view word) {
    skip_blanks();
    if (skip("=")) {
      skip_blanks();
      const std::string_view line = take_until("\n");
      add(word, line.substr(0, line.find_last_not_of(" \t") + 1));
      return;
    }
    // The word that stands in place of a '=' is lost, unless it belongs to an option.
    const std::string_view name = take_word();
    const bool spaced = skip_blanks();
    if ((word == "-mca" || word == "--mca") && spaced) {
      if (const std::string_view value = take_option_value(); !value.empty()) {
        add(name, without_quotes(value));
      }
    } else if ((word == "-x" || word == "--x") && skip("=")) {
      skip_blanks();
      take_option_value();
    }
  }

  // Quotes hold a value together only if a blank follows them.
  std::string_view take_option_value() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    if (line.starts_with('"') || line.starts_with('\'')) {
      for (std::size_t end = line.size() - 1; end > 1; --end) {
        if (line[end - 1] == line.front() && kBlanks.find(line[end]) != std::string_view::npos) {
          return take(end);
        }
      }
    }
    return take_until(" \t\n");
  }

  static std::string_view without_quotes(std::string_view value) {
    if (!value.starts_with('"') && !value.starts_with('\'')) return value;
    value = value.substr(1, value.find_last_not_of('\r'));
    if (value.ends_with('"') || value.ends_with('\'')) value.remove_suffix(1);
    return value;
  }

  void add(std::string_view name, std::string_view text) {
    entries_.push_back({std::string{name}, std::string{text}});
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view take_until(std::string_view ends) { return take(rest_.find_first_of(ends)); }
  std::string_view take_word() {
    return take(rest_.find_first_not_of(
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."));
  }
  bool skip_blanks() { return !take(rest_.find_first_not_of(kBlanks)).empty(); }
  bool skip(std::string_view start) {
    return rest_.starts_with(start) && !take(start.size()).empty();
  }

  std::string_view rest_;
  std::vector<FileEntry> entries_;
};

using Paths = std::vector<std::string>;

std::string home_folder() {
  const char* const home = std::getenv("HOME");
  return home != nullptr ? home : "";
}

// The list in a parameter of the environment, or else `otherwise`.
Paths paths_in(const GivenValues& environment, std::string_view name, std::string_view separator,
               Paths otherwise = {}) {
  const GivenValue* const given = find_parameter(environment, name);
  if (given == nullptr) return otherwise;
  const std::string list =
      given->text.starts_with("~/") ? home_folder() + given->text.substr(1) : given->text;
  return split(list, separator);
}

// Open MPI 5's launcher sets these two variables when it has put the files into the environment.
Paths usual_files(const OpenMpiFolders& folders) {
  if (std::getenv("OPAL_SYS_PARAMS_GIVEN") != nullptr) return {"none"};
  Paths paths;
  if (std::getenv("OPAL_USER_PARAMS_GIVEN") == nullptr) {
    paths.push_back(home_folder() + "/.openmpi/mca-params.conf");
  }
  paths.push_back(folders.configuration + "/openmpi-mca-params.conf");
  return paths;
}

// Open MPI reads none of the files of --tune if one is missing.
Paths tune_files(const GivenValues& environment, const OpenMpiFolders& folders) {
  const Paths forced = paths_in(environment, "mca_base_param_file_path_force", ":");
  Paths searched =
      paths_in(environment, "mca_base_param_file_path", ":", {folders.parameter_sets, "."});
  searched.insert(searched.begin(), forced.begin(), forced.end());
  Paths paths;
  for (const std::string& name : paths_in(environment, "mca_base_envar_file_prefix", ",")) {
    Paths candidates;
    if (name.find('/') == std::string::npos) {
      for (const std::string& folder : searched) candidates.push_back(folder + '/' + name);
    } else {
      candidates.push_back(name.starts_with('/') || forced.empty() ? name : forced[0] + '/' + name);
    }
    const auto found = std::ranges::find_if(
        candidates, [](const std::string& path) { return access(path.c_str(), R_OK) == 0; });
    if (found == candidates.end()) return {};
    paths.push_back(*found);
  }
  return paths;
}

// The first file prevails, and within a file the last entry. An entry keeps the place of the entry
// that it replaces, which decides between a parameter's long and short names.
void add_files(const Paths& paths, Precedence precedence, GivenValues& all) {
  const auto first = static_cast<std::ptrdiff_t>(all.size());
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    // A pipe would be drained before Open MPI comes to read it.
    struct stat status {};
    if (stat(path->c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    for (const auto& [name, text] : parse_parameter_file(read_file(*path))) {
      const auto known = std::ranges::find(all.begin() + first, all.end(), name, &GivenValue::name);
      (known != all.end() ? *known : all.emplace_back()) =
          GivenValue{precedence, name, text, *path};
    }
  }
}

}  // namespace

std::vector<FileEntry> parse_parameter_file(std::string_view text) {
  return FileParser{text}.parse();
}

GivenValues given_in_environment_and_files(const OpenMpiFolders& folders) {
  GivenValues all = given_in_environment();
  const Paths usual = paths_in(all, "mca_base_param_files", ",", usual_files(folders));
  if (usual == Paths{"none"}) return all;
  Paths paths = tune_files(all, folders);
  paths.insert(paths.end(), usual.begin(), usual.end());
  add_files(paths, Precedence::kFile, all);
  add_files({folders.configuration + "/openmpi-mca-params-override.conf"}, Precedence::kOverride,
            all);
  return all;
}

}  // namespace roceway
