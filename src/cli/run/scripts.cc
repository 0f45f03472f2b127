#include "cli/run/scripts.h"

#include <string_view>

namespace roceway::cli {

std::string shell_script(std::span<const Variable> variables) {
  std::string script;
  for (const auto& [name, value] : variables) {
    script += "export " + name + "='";
    for (const char c : value) {
      script += c;
      if (c == '\'') script += "\\''";
    }
    script += "'\n";
  }
  return script;
}

std::string module_file(std::span<const Variable> variables) {
  constexpr std::string_view kSpecial = "\\\"$[]{}";
  std::string script = "#%Module1.0\nmodule-whatis \"Roceway: MPI over RoCE\"\n";
  for (const auto& [name, value] : variables) {
    script += "setenv " + name + " \"";
    for (const char c : value) {
      if (kSpecial.find(c) != std::string_view::npos) script += '\\';
      script += c;
    }
    script += "\"\n";
  }
  return script;
}

}  // namespace roceway::cli
