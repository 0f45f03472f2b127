#include "base/log.h"

#include <gtest/gtest.h>

namespace roceway {
namespace {

TEST(Log, MessageIsOneLineWithoutControlCharacters) {
  EXPECT_EQ(log_line(LogLevel::kError, "a\nb\x1b[0m\x7f é"), "roceway: a?b?[0m? é\n");
  EXPECT_EQ(log_line(LogLevel::kWarning, "slow"), "roceway: warning: slow\n");
}

TEST(Log, LeavesOutWhatIsBelowItsLevel) {
  struct Collector : Log {
    using Log::Log;
    void write(const std::string& line) override { text += line; }
    std::string text;
  } log{LogLevel::kWarning};
  log.error("a");
  log.warning("b");
  log.info("c");
  EXPECT_EQ(log.text, "roceway: a\nroceway: warning: b\n");
}

}  // namespace
}  // namespace roceway
