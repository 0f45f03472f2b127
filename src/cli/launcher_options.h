// Reads the command line of an mpirun or srun, as far as that goes without knowing every option.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace roceway::cli {

using Words = std::vector<std::string>;

[[nodiscard]] bool among(std::string_view word, std::initializer_list<std::string_view> words);

// "--host" and "-host=a" both give "host".
[[nodiscard]] std::string_view option_name(std::string_view word);

// As a shell finds it. Empty if there is no such program.
[[nodiscard]] std::string find_program(const std::string& name);

// The launcher's options, each with its values. They end at the first word that is a program and
// not known to be a value.
[[nodiscard]] std::vector<Words> options_of(std::span<char* const> command);

}  // namespace roceway::cli
