#include "base/log.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

namespace roceway {

std::string log_line(LogLevel level, std::string_view text) {
  std::string line = level == LogLevel::kWarning ? "roceway: warning: " : "roceway: ";
  for (const char c : text) line += static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
  return line + '\n';
}

void Log::write(const std::string& line) {
  // One system call, so that the lines of several ranks do not mix, and no stdio lock, which the
  // program may hold while the keeper logs. Nothing can be done about a failure.
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, line.data(), line.size());
}

void panic(std::string_view text) noexcept {
  Log{LogLevel::kError}.error(text);
  std::abort();
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "an unnamed host";
}

}  // namespace roceway
