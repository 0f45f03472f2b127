// Messages to the user.
#pragma once

#include <string>
#include <string_view>

#include "base/settings/settings.h"

namespace roceway {

// `text` as one line that starts with "roceway: ". Control characters become '?', because host and
// interface names come from outside.
[[nodiscard]] std::string log_line(LogLevel level, std::string_view text);

// Writes to the standard error stream. A test overrides write() to collect the lines.
class Log {
 public:
  explicit Log(LogLevel level) noexcept : level_{level} {}
  virtual ~Log() = default;

  void error(std::string_view text) { say(LogLevel::kError, text); }
  void warning(std::string_view text) { say(LogLevel::kWarning, text); }
  void info(std::string_view text) { say(LogLevel::kInfo, text); }
  // A warning that many ranks may have. Where they can agree, one rank gives it for each `topic`.
  // The call does not wait for them, since the caller may hold the stack's lock.
  void warn_job(const char* topic, std::string_view text) {
    if (level_ >= LogLevel::kWarning) warn_once(topic, text);
  }

 private:
  void say(LogLevel level, std::string_view text) {
    if (level <= level_) write(log_line(level, text));
  }
  virtual void write(const std::string& line);
  virtual void warn_once(const char* /*topic*/, std::string_view text) { warning(text); }

  LogLevel level_;
};

// Prints `text` and aborts, for a state from which going on could give a wrong result.
[[noreturn]] void panic(std::string_view text) noexcept;

// This host's name.
[[nodiscard]] std::string host_name();

}  // namespace roceway
