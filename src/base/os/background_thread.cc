#include "base/os/background_thread.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <utility>

#include "base/time.h"

namespace roceway {
namespace {

// While this object lives, the calling thread has a background thread's signal mask, for a new
// thread to inherit.
class BackgroundMask {
 public:
  BackgroundMask() noexcept {
    sigset_t blocked;
    sigfillset(&blocked);
    // A thread raises these signals itself. If such a signal is blocked then, the kernel ends the
    // process.
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
      sigdelset(&blocked, signal);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, &before_);
  }
  BackgroundMask(const BackgroundMask&) = delete;
  BackgroundMask& operator=(const BackgroundMask&) = delete;
  ~BackgroundMask() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

std::thread start_background_thread(std::function<void()> body) {
  const BackgroundMask mask;
  return std::thread{std::move(body)};
}

void ask_for_short_slices() noexcept {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  constexpr Duration kShortestSlice = 100us;  // The kernel grants no shorter slice.
  attributes.slice = kShortestSlice.count();
  if (attributes.policy == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace roceway
