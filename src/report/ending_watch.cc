#include "report/ending_watch.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace roceway::report {
namespace {

constexpr std::array kTerminationSignals{SIGTERM, SIGINT, SIGHUP, SIGXCPU};
constexpr std::array kFaults{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

std::atomic<Recorder*> watching{nullptr};
std::array<struct sigaction, NSIG> earlier_actions;
// A handler that the program has put over ours may call ours, which then must not call that one.
std::array<bool, NSIG> taken{};
std::array<std::atomic<bool>, NSIG> has_come{};

// Calls the handler that was there before. Returns whether there was one.
bool pass_on(int signal, siginfo_t* about, void* context) {
  const struct sigaction& earlier = earlier_actions[signal];
  if (earlier.sa_handler == SIG_DFL) return false;
  if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, about, context);
  } else {
    earlier.sa_handler(signal);
  }
  return true;
}

void die_by(int signal) noexcept {
  std::signal(signal, SIG_DFL);
  raise(signal);  // The signal arrives when the handler returns.
}

bool is_ours(const struct sigaction& action) noexcept;

struct sigaction action_for(int signal) noexcept {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action;
}

void on_termination(int signal, siginfo_t* about, void* context) {
  const int saved = errno;
  record_ending({State::kSignalled, signal});
  errno = saved;
  // A later handler that calls ours would have skipped the default action.
  if (!pass_on(signal, about, context) && is_ours(action_for(signal))) die_by(signal);
}

void record_fault(int signal) noexcept {
  const int saved = errno;
  if (Recorder* const recorder = watching) recorder->record_fault(signal);
  errno = saved;
}

// A garbage collector's handler mends the fault, and the program goes on. A handler that only
// prints a backtrace restores the default action. A third kind ends the process, so the first fault
// is written down beforehand. Later faults are not, as a collector has thousands.
void on_fault(int signal, siginfo_t* about, void* context) {
  const bool is_first = !has_come[signal].exchange(true);
  if (is_first) record_fault(signal);
  const bool handled = pass_on(signal, about, context);
  // abort() ends the process whatever a handler does.
  if (handled && action_for(signal).sa_handler != SIG_DFL && signal != SIGABRT) {
    if (is_first) record_fault(0);
    return;
  }
  record_ending({State::kCrashed, signal});
  if (!handled) die_by(signal);
}

bool is_ours(const struct sigaction& action) noexcept {
  return action.sa_sigaction == on_termination || action.sa_sigaction == on_fault;
}

void take(int signal, void (*handler)(int, siginfo_t*, void*)) noexcept {
  struct sigaction action {};
  if (taken[signal] || sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) {
    return;
  }
  taken[signal] = true;
  earlier_actions[signal] = action;
  if (action.sa_handler == SIG_DFL) action.sa_flags = SA_ONSTACK;
  action.sa_flags |= SA_SIGINFO;
  action.sa_sigaction = handler;
  sigaction(signal, &action, nullptr);
}

void give_back(int signal) noexcept {
  if (is_ours(action_for(signal))) {
    sigaction(signal, &earlier_actions[signal], nullptr);
    taken[signal] = false;
  }
}

}  // namespace

void watch_endings(Recorder& recorder) noexcept {
  watching = &recorder;
  for (const int signal : kTerminationSignals) take(signal, on_termination);
  for (const int signal : kFaults) take(signal, on_fault);
  [[maybe_unused]] static const int once = on_exit(
      [](int status, void* /*argument*/) {
        record_ending({.state = State::kExited, .status = status});
      },
      nullptr);
}

void stop_watching_endings() noexcept {
  if (watching.exchange(nullptr) == nullptr) return;
  for (const int signal : kTerminationSignals) give_back(signal);
  for (const int signal : kFaults) give_back(signal);
}

void record_ending(const Ending& ending) noexcept {
  if (Recorder* const recorder = watching) recorder->record(ending);
}

}  // namespace roceway::report
