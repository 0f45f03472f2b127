#include "progress/idle_watch.h"

#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <system_error>

#include "base/error.h"
#include "base/os/background_thread.h"

namespace roceway {
namespace {

// Arms the descriptor to wake the thread once.
bool arm(const Descriptor& poller, const pollfd& wanted) noexcept {
  epoll_event event{static_cast<std::uint32_t>(wanted.events) | EPOLLONESHOT, {.fd = wanted.fd}};
  return epoll_ctl(poller.get(), EPOLL_CTL_MOD, wanted.fd, &event) == 0 ||
         epoll_ctl(poller.get(), EPOLL_CTL_ADD, wanted.fd, &event) == 0;
}

}  // namespace

bool IdleWatch::would_run() noexcept {
  const int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
  return policy != SCHED_FIFO && policy != SCHED_RR;
}

IdleWatch::IdleWatch() : poller_{epoll_create1(EPOLL_CLOEXEC)}, stop_{eventfd(0, EFD_CLOEXEC)} {
  if (!poller_ || !stop_ || !arm(poller_, {stop_.get(), POLLIN, 0})) {
    throw Error{"cannot open an event descriptor: " + describe_errno() + "; see ulimit -n"};
  }
  try {
    thread_ = start_background_thread([this] { run(); });
  } catch (const std::system_error& error) {
    throw Error{"cannot start a thread: " + error.code().message() + "; see ulimit -u"};
  }
}

IdleWatch::~IdleWatch() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

bool IdleWatch::watch(std::span<const pollfd> descriptors) noexcept {
  quiet_ = true;
  return std::ranges::all_of(descriptors, [this](const pollfd& one) { return arm(poller_, one); });
}

void IdleWatch::run() noexcept {
  pthread_setname_np(pthread_self(), "roceway-idle");
  ask_for_short_slices();
  for (epoll_event event{0, {.fd = -1}}; event.data.fd != stop_.get();) {
    if (epoll_wait(poller_.get(), &event, 1, -1) == 1) quiet_ = false;
  }
}

}  // namespace roceway
