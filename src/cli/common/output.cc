#include "cli/common/output.h"

#include <cstdio>

#include "base/error.h"

namespace roceway::cli {

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw Error{"cannot write the output: " + describe_errno()};
  }
}

void report(const std::string& text) { std::fprintf(stderr, "roceway: %s\n", text.c_str()); }

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) report("warning: " + warning);
}

}  // namespace roceway::cli
