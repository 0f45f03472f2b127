#include "cli/run/launcher_options.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/os/files.h"
#include "cli/common/environment.h"

namespace roceway::cli {
namespace {

// The options that never take the next word, in Slurm 22.05 to 26.05.
constexpr std::string_view kSlurmLetters = "EHOQVXZhlsuv";
constexpr std::string_view kSlurmLettersWithOptionalValue = "IKk";
constexpr std::string_view kSlurmFlags =
    "bcast compress contiguous disable-status exact exclusive help hold immediate interactive "
    "kill-on-bad-exit label multi-prog nice no-allocate no-kill overcommit overlap oversubscribe "
    "parsable preserve-env propagate pty quiet quit-on-interrupt reboot resv-ports send-libs "
    "spread-job test-only unbuffered usage use-min-nodes verbose version whole x11";

// The options that never take the next word, in Open MPI 4.1 and 5.0.
constexpr std::string_view kMpirunFlags =
    "V allow-run-as-root bind-to-core bind-to-socket bycore bynode byslot continuous d debug "
    "debug-daemons debug-daemons-file debug-devel disable-recovery display-allocation display-comm "
    "display-comm-finalize display-devel-allocation display-devel-map display-map do-not-launch "
    "enable-recovery get-stack-traces index-argv-by-rank leave-session-attached "
    "merge-stderr-to-stdout nolocal nooversubscribe noprefix novm oversubscribe pernode "
    "preload-binary q quiet report-bindings report-child-jobs-separately report-state-on-timeout s "
    "set-cwd-to-session-dir show-progress tag-output timestamp-output use-hwthread-cpus v verbose "
    "version xml";

// Each of the next two functions adds the options of one word, and returns how many values the last
// one has.

std::size_t add_slurm_word(const std::string& word, Options& options) {
  if (word.starts_with("--")) {
    options.push_back(Option::from(word));
    return has_item(kSlurmFlags, ' ', options.back().name) ? 0 : 1;
  }
  for (std::size_t i = 1; i < word.size(); ++i) {
    options.push_back({{word[i]}, {}, {word}});
    if (kSlurmLetters.find(word[i]) != std::string::npos) continue;
    if (i + 1 < word.size()) options.back().values.push_back(word.substr(i + 1));
    return kSlurmLettersWithOptionalValue.find(word[i]) != std::string::npos ? 0 : 1;
  }
  return 0;
}

std::size_t add_mpirun_word(const std::string& word, Options& options) {
  const Option& option = options.emplace_back(Option::from(word));
  if (option.is({"mca", "gmca", "omca", "gomca", "prtemca", "pmixmca", "gpmixmca"}) ||
      among(option.name, {"env", "genv"})) {
    return 2;
  }
  return has_item(kMpirunFlags, ' ', option.name) ? 0 : 1;
}

// Colons part the programs, each of which has its options in front and its arguments behind.
std::vector<Options> parse(std::span<const std::string> arguments,
                           std::size_t (*add_word)(const std::string&, Options&)) {
  std::vector<Options> parts(1);
  std::size_t values = 0;  // How many values the last option takes.
  bool in_program = false;
  for (const std::string& word : arguments) {
    Options& options = parts.back();
    const bool value_due = !options.empty() && options.back().values.size() < values;
    const bool is_option = word.size() > 1 && word.starts_with('-') && word != "--";
    if (word == ":") {
      parts.emplace_back();
      in_program = false;
    } else if (in_program) {
      continue;
    } else if (value_due && (!is_option || values == 2)) {
      options.back().values.push_back(word);
      options.back().words.push_back(word);
    } else if (is_option) {
      values = add_word(word, options);
    } else {
      in_program = true;
    }
  }
  return parts;
}

}  // namespace

std::string find_program(const std::string& name) {
  const auto runs = [](const std::string& path) {
    std::error_code ignored;
    return access(path.c_str(), X_OK) == 0 && !std::filesystem::is_directory(path, ignored);
  };
  if (name.find('/') != std::string::npos) return runs(name) ? name : "";
  for (const std::string& folder : split_fields(variable("PATH"), ":")) {
    if (std::string path = (folder.empty() ? "." : folder) + '/' + name; runs(path)) return path;
  }
  return "";
}

bool is_mpirun(const std::string& word) {
  return among(std::filesystem::path{word}.stem().string(),
               {"mpirun", "mpiexec", "orterun", "prterun", "oshrun"});
}

Words with_inner_commands(const Words& command) {
  const auto is_launcher = [](const std::string& word) {
    return is_mpirun(word) || std::filesystem::path{word}.filename() == "srun";
  };
  Words all = command;
  for (std::string text : command) {
    if (text.starts_with("--")) text.erase(0, text.find('=') + 1);
    std::erase_if(text, [](char c) { return c == '"' || c == '\''; });
    const Words inner = split(text, " \t\n;&|()");
    if (inner.size() > 1 && std::ranges::any_of(inner, is_launcher)) {
      all.insert(all.end(), inner.begin(), inner.end());
    }
  }
  return all;
}

Option Option::from(const std::string& word) {
  const std::size_t start = std::min(word.find_first_not_of('-'), word.size());
  const std::size_t end = std::min(word.find('='), word.size());
  Option option{word.substr(start, end - start), {}, {word}};
  if (end != word.size()) option.values.push_back(word.substr(end + 1));
  return option;
}

bool Option::is(Names names) const {
  return std::ranges::any_of(names, [this](std::string_view full) {
    return full == name || (name.size() > 1 && full.starts_with(name));
  });
}

Options slurm_options(std::span<const std::string> arguments) {
  Options all;
  for (const Options& part : parse(arguments, add_slurm_word)) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

std::vector<Options> mpirun_contexts(std::span<const std::string> arguments) {
  std::vector<Options> contexts = parse(arguments, add_mpirun_word);
  for (const Option& option : Options{contexts.front()}) {
    if (!option.is({"app"})) continue;
    for (const Words& line : lines_of(option.value())) {
      const std::vector<Options> more = parse(line, add_mpirun_word);
      contexts.insert(contexts.end(), more.begin(), more.end());
    }
  }
  return contexts;
}

std::vector<Words> lines_of(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  std::vector<Words> lines;
  for (const std::string& line : split(read_file(path), "\n")) {
    Words words = split(line, " \t\r");
    const auto is_comment = [](const std::string& word) { return word.starts_with('#'); };
    words.erase(std::ranges::find_if(words, is_comment), words.end());
    if (!words.empty()) lines.push_back(std::move(words));
  }
  return lines;
}

}  // namespace roceway::cli
