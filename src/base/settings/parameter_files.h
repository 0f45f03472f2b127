// Open MPI's parameter files, found and read by its rules.
//
// Open MPI's library keeps the files' entries to itself and answers only for names that are
// registered, so it cannot tell of a misspelt name. And the command has to work where no MPI
// process runs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/settings/setting_sources.h"

namespace roceway {

struct OpenMpiFolders {
  std::string configuration;   // The folder with the site's files.
  std::string parameter_sets;  // The files of --tune are looked for here first.
};

struct FileEntry {
  std::string name;
  std::string text;
  bool operator==(const FileEntry&) const = default;
};

// Takes `name = value` and `--mca name value`. It passes over what Open MPI calls an error.
[[nodiscard]] std::vector<FileEntry> parse_parameter_file(std::string_view text);

// The environment, and the files that a rank with this environment would read.
[[nodiscard]] GivenValues given_in_environment_and_files(const OpenMpiFolders& folders);

}  // namespace roceway
