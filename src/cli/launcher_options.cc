#include "cli/launcher_options.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "cli/environment.h"

namespace roceway::cli {

bool among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view option_name(std::string_view word) {
  word.remove_prefix(std::min(word.find_first_not_of('-'), word.size()));
  return word.substr(0, word.find('='));
}

std::string find_program(const std::string& name) {
  const auto runs = [](const std::string& path) {
    std::error_code ignored;
    return access(path.c_str(), X_OK) == 0 && !std::filesystem::is_directory(path, ignored);
  };
  if (name.find('/') != std::string::npos) return runs(name) ? name : "";
  std::istringstream folders{variable("PATH")};
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (std::string path = (folder.empty() ? "." : folder) + '/' + name; runs(path)) return path;
  }
  return "";
}

std::vector<Words> options_of(std::span<char* const> command) {
  std::vector<Words> options;
  std::size_t values_due = 0;
  for (const std::string word : command.subspan(1)) {
    if (values_due != 0) {
      --values_due;
      options.back().push_back(word);
    } else if (word.starts_with('-') && word != "--") {
      options.push_back({word});
      if (among(option_name(word), {"mca", "gmca", "prtemca", "pmixmca"})) values_due = 2;
      if (among(word, {"-H", "-host", "--host", "-launch-agent", "--launch-agent"})) values_due = 1;
    } else if (options.empty() || options.back().size() > 1 || word == "--" ||
               !find_program(word).empty() || !find_program("./" + word).empty()) {
      break;
    } else {
      options.back().push_back(word);
    }
  }
  return options;
}

}  // namespace roceway::cli
