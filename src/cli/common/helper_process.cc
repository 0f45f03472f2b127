#include "cli/common/helper_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "base/error.h"
#include "base/os/descriptor.h"
#include "base/settings/setting_values.h"
#include "cli/common/output.h"

namespace roceway::cli {
namespace {

using Clock = std::chrono::steady_clock;

// Exit statuses as a shell reports them.
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

// How often a child is checked for having ended: once its output has, and while that is silent.
constexpr Duration kExitPollInterval = 2ms;
constexpr int kOutputPollMilliseconds = 100;
// How long a launcher has after SIGTERM to end what it has started.
constexpr Duration kTerminationGrace = 5s;

[[noreturn]] void exec_child(const std::vector<std::string>& command, int output) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(output, STDOUT_FILENO);
  dup2(nothing, STDIN_FILENO);
  dup2(nothing, STDERR_FILENO);
  execvp(words.front(), words.data());
  _exit(1);
}

bool ends_by(pid_t child, Instant deadline) {
  for (; waitpid(child, nullptr, WNOHANG) == 0; std::this_thread::sleep_for(kExitPollInterval)) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

}  // namespace

int execute(std::span<char* const> command) {
  execvp(command.front(), command.data());
  const int cause = errno;
  report("cannot run " + quote(command.front()) + ": " + describe_errno(cause));
  return cause == ENOENT ? kNotFound : kCannotExecute;
}

std::string output_of(const std::vector<std::string>& command, Duration timeout) {
  const Instant deadline = Clock::now() + timeout;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const Descriptor source{ends[0]};
  const pid_t child = fork();
  if (child == 0) exec_child(command, ends[1]);
  close(ends[1]);
  if (child < 0) return "";

  std::string output;
  std::array<char, 4096> piece{};
  while (Clock::now() < deadline) {
    pollfd wanted{source.get(), POLLIN, 0};
    if (poll(&wanted, 1, kOutputPollMilliseconds) <= 0) {
      // A process that the child has started may keep the pipe open, as ssh does for a shared
      // connection.
      if (waitpid(child, nullptr, WNOHANG) != 0) return output;
      continue;
    }
    const ssize_t size = read(source.get(), piece.data(), piece.size());
    if (size <= 0) break;
    output.append(piece.data(), static_cast<std::size_t>(size));
  }
  if (ends_by(child, deadline)) return output;
  kill(child, SIGTERM);
  if (ends_by(child, Clock::now() + kTerminationGrace)) return output;
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  return output;
}

}  // namespace roceway::cli
