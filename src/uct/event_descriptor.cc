#include "uct/event_descriptor.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace roceway::uct {
namespace {

bool add(const Descriptor& poller, int descriptor, std::uint32_t events) noexcept {
  epoll_event event{events, {}};
  return epoll_ctl(poller.get(), EPOLL_CTL_ADD, descriptor, &event) == 0;
}

}  // namespace

EventDescriptor::EventDescriptor()
    : poller_{epoll_create1(EPOLL_CLOEXEC)},
      eventfd_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)},
      timer_{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)} {
  if (!poller_ || !eventfd_ || !timer_ || !add(poller_, eventfd_.get(), EPOLLIN) ||
      !add(poller_, timer_.get(), EPOLLIN)) {
    throw Error{"cannot open an event descriptor: " + describe_errno() + "; see ulimit -n"};
  }
}

void EventDescriptor::arm(const Wakeups& wakeups) noexcept {
  if (std::exchange(state_, State::kArmed) == State::kSignalled) {
    eventfd_t signals = 0;
    eventfd_read(eventfd_.get(), &signals);
  }
  if (std::exchange(deadline_, wakeups.deadline) != wakeups.deadline) {
    // A time of zero stops the timer.
    const Duration time = deadline_ == kNever ? Duration{} : deadline_.time_since_epoch();
    const itimerspec once{{}, {time / 1s, (time % 1s).count()}};
    timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &once, nullptr);
  }
  const auto is_same = [](const pollfd& a, const pollfd& b) {
    return a.fd == b.fd && a.events == b.events;
  };
  if (!std::ranges::equal(watched_, wakeups.descriptors, is_same)) watch(wakeups.descriptors);
}

// A descriptor that cannot be watched only delays the program until the keeper has seen the event.
void EventDescriptor::watch(const std::vector<pollfd>& descriptors) noexcept {
  for (const pollfd& old : watched_) epoll_ctl(poller_.get(), EPOLL_CTL_DEL, old.fd, nullptr);
  watched_ = descriptors;
  for (const pollfd& one : watched_) {
    std::uint32_t events = 0;
    for (const pollfd& other : watched_) events |= other.fd == one.fd ? other.events : 0;
    add(poller_, one.fd, events);
  }
}

void EventDescriptor::signal() noexcept {
  if (state_ != State::kArmed) return;
  state_ = State::kSignalled;
  eventfd_write(eventfd_.get(), 1);
}

}  // namespace roceway::uct
