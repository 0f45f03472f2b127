// Reads the command line of an mpirun, srun or sbatch.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/common/lists.h"

namespace roceway::cli {

// The path of a program, as a shell finds it. Empty if there is no such program.
[[nodiscard]] std::string find_program(const std::string& name);

[[nodiscard]] bool is_mpirun(const std::string& word);

// Appends the words of each launcher's command that is one argument, as for `sbatch --wrap`.
[[nodiscard]] Words with_inner_commands(const Words& command);

struct Option {
  // Parses a word that starts with a dash. The option holds only the value that follows a '='.
  [[nodiscard]] static Option from(const std::string& word);

  // Whether the option is one of `names`. The launchers take a long name's abbreviations too.
  [[nodiscard]] bool is(Names names) const;
  [[nodiscard]] std::string value() const { return values.empty() ? "" : values.front(); }

  std::string name;  // Without dashes.
  Words values;
  Words words;  // The option and its values as they were written.
};

using Options = std::vector<Option>;

// The next two functions take the words behind the launcher. Sites and releases add options, so an
// option that is not known is held to take a value: a program may be mistaken for a value, but no
// option is missed.

// The options of all components of a heterogeneous job.
[[nodiscard]] Options slurm_options(std::span<const std::string> arguments);
// The options of each app context, also of those in an app file.
[[nodiscard]] std::vector<Options> mpirun_contexts(std::span<const std::string> arguments);

// The words of each line of a file, without comments. Empty unless `path` is a regular file, since
// the launcher would find a pipe drained.
[[nodiscard]] std::vector<Words> lines_of(const std::string& path);

}  // namespace roceway::cli
