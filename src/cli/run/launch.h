// Works out the variables that make a job use Roceway.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cli/common/installation.h"

namespace roceway::cli {

enum class Route : std::uint8_t {
  kPml,         // Open MPI uses our PML.
  kPmlForGpus,  // As kPml, and a program that asks hears that it may pass a GPU's memory.
  kUcx,  // Stock UCX uses our transport, under Open MPI's pml/ucx or under any other program.
};

// What the variables are for.
enum class Scope : std::uint8_t {
  kOneCommand,  // For one command, which gets Roceway or is refused.
  kShell,       // For the default of later jobs, each of which may choose another PML.
  kModule,      // As kShell, but a bad setting is left for the jobs to refuse.
};

struct Variable {
  std::string name;
  std::string value;
};

struct Launch {
  std::vector<Variable> variables;
  std::vector<std::string> warnings;  // Each is a choice of the user's that does not take effect.
};

// Builds on the current environment, and changes nothing more if that has the variables already.
// `command` is empty if it is not known. Throws Error for a bad setting, a missing library, or a
// command that selects another transport.
[[nodiscard]] Launch plan_launch(const Installation& installation, Route route, Scope scope,
                                 std::span<char* const> command);

}  // namespace roceway::cli
