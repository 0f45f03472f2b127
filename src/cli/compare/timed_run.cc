#include "cli/compare/timed_run.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "cli/common/helper_process.h"

namespace roceway::cli {
namespace {

constexpr int kFirstSignalStatus = 128;

[[noreturn]] void start(std::span<char* const> command, const std::vector<VariableChange>& changes,
                        Streams streams) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  for (const auto& [name, value] : changes) {
    if (value) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
  dup2(streams.input, STDIN_FILENO);
  dup2(streams.output, STDOUT_FILENO);
  dup2(streams.output, STDERR_FILENO);
  _exit(execute(command));
}

}  // namespace

TimedRun run_timed(std::span<char* const> command, const std::vector<VariableChange>& changes,
                   Streams streams, const std::function<void(Duration)>& on_second) {
  sigset_t awaited;
  sigset_t earlier;
  sigemptyset(&awaited);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    // Under nohup, SIGHUP stays ignored.
    if (action.sa_handler != SIG_IGN) sigaddset(&awaited, signal);
  }
  sigaddset(&awaited, SIGCHLD);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &earlier);
  const Instant began = std::chrono::steady_clock::now();
  const pid_t child = fork();
  if (child <= 0) sigprocmask(SIG_SETMASK, &earlier, nullptr);
  if (child < 0) throw Error{"cannot start a process: " + describe_errno() + "; see ulimit -u"};
  if (child == 0) start(command, changes, streams);

  TimedRun run;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const timespec second{1, 0};
    siginfo_t about{};
    const int signal = sigtimedwait(&awaited, &about, &second);
    if (signal < 0) {
      on_second(std::chrono::steady_clock::now() - began);
    } else if (signal != SIGCHLD) {
      run.interruption = signal;
      // A terminal has sent its signal to the launcher too, which takes a second signal as an order
      // to leave without ending its ranks.
      if (about.si_code != SI_KERNEL) kill(child, signal);
    }
  }
  run.time = std::chrono::steady_clock::now() - began;
  run.status = WIFEXITED(status) ? WEXITSTATUS(status) : kFirstSignalStatus + WTERMSIG(status);
  if (run.interruption != 0) run.status = kFirstSignalStatus + run.interruption;
  sigprocmask(SIG_SETMASK, &earlier, nullptr);
  return run;
}

}  // namespace roceway::cli
