#include "progress/keeper.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <mutex>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/os/background_thread.h"

namespace roceway {
namespace {

// The keeper takes over after this long even from a program that is in one of our calls, as a call
// may be held up by a callback of the program's, or by a debugger.
constexpr Duration kLongestParked = 1s;

void set(const Descriptor& timer, Duration time, int flags) noexcept {
  const itimerspec once{{}, to_timespec(time)};
  timerfd_settime(timer.get(), flags, &once, nullptr);
}

}  // namespace

void Keeper::start(Duration look_interval, Alarm alarm) {
  if (thread_.joinable()) return;
  wake_event_ = Descriptor{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  alarm_ = Descriptor{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
  timer_ = Descriptor{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
  deadline_ = kNever;
  if (!wake_event_ || !alarm_ || !timer_) {
    throw Error{"cannot open an event descriptor: " + describe_errno() + "; see ulimit -n"};
  }
  stopping_ = false;
  look_interval_ = look_interval;
  periodic_ = alarm == Alarm::kPeriodic;
  try {
    thread_ = start_background_thread([this] { run(); });
  } catch (const std::system_error& error) {
    throw Error{"cannot start the keeper thread: " + error.code().message() + "; see ulimit -u"};
  }
}

void Keeper::stop() noexcept {
  if (!thread_.joinable()) return;
  stopping_ = true;
  wake();
  thread_.join();
}

void Keeper::wait_for_lock() noexcept {
  ++waiting_;
  mutex_.lock();
  --waiting_;
}

void Keeper::wake() noexcept { eventfd_write(wake_event_.get(), 1); }

void Keeper::arm_now() noexcept {
  seen_ = polls_.load(std::memory_order_relaxed);
  soon_ = needed_ = true;
  far_ = false;
  next_deferral_ = {};
  set_alarm(hand_over_delay());
}

void Keeper::park(Duration time) noexcept {
  set_alarm(std::max(time, look_interval_));
  parked_ = true;
  if (!in_call_) set_alarm(look_interval_);
}

void Keeper::unpark() noexcept {
  const std::lock_guard hold{*this};
  parked_ = false;
  set_alarm(look_delay());
}

void Keeper::postpone(Instant now) noexcept {
  soon_.store(false, std::memory_order_relaxed);
  if (periodic_) {
    next_deferral_ = kNever;
    return;
  }
  if (needed_.exchange(false)) near_until_ = now + look_interval_;
  far_ = now >= near_until_;
  next_deferral_ = now + (far_ ? 2 * look_interval_ : look_interval_ / 2);
  set_alarm(look_delay());
}

void Keeper::set_alarm(Duration delay) noexcept {
  if (alarm_) set(alarm_, delay, 0);
}

void Keeper::run() noexcept {
  pthread_setname_np(pthread_self(), "roceway-keeper");
  ask_for_short_slices();
  Wakeups wakeups;
  bool woken = true;
  Instant last_active{};
  while (!stopping_) {
    wakeups.descriptors.clear();
    wakeups.deadline = kNever;
    wakeups.when_readable(wake_event_.get());
    const std::uint64_t polls = polls_.load(std::memory_order_relaxed);
    const bool soon = soon_.exchange(false) && polls == seen_;
    const bool active = woken || polls != seen_ || waiting_ != 0;
    const Instant now = std::chrono::steady_clock::now();
    if (active) last_active = now;
    // The end of the call sets a parked keeper's alarm again, with a system call.
    const bool may_park = in_call_ && !(periodic_ && polls != seen_);
    if (const Duration left = last_active + kLongestParked - now; may_park && left > 0ns) {
      seen_ = polls;
      park(left);
      wakeups.when_readable(alarm_.get());
    } else if (active) {
      seen_ = polls;
      if (periodic_) far_ = !needed_.exchange(false);
      set_alarm(soon ? hand_over_delay() : periodic_ ? look_delay() : look_interval_);
      wakeups.when_readable(alarm_.get());
    } else {
      take_turn(wakeups);
    }
    wait(wakeups);
    eventfd_t count = 0;
    woken =
        wakeups.descriptors.front().revents != 0 && eventfd_read(wake_event_.get(), &count) == 0;
  }
}

void Keeper::take_turn(Wakeups& wakeups) noexcept {
  const std::lock_guard hold{mutex_};
  blocked_ = !client_.background_progress();
  if (blocked_) {
    client_.add_wakeups(wakeups);
  } else {
    wakeups.at_once();
  }
}

void Keeper::wait(Wakeups& wakeups) noexcept {
  if (wakeups.deadline != kNever) {
    if (wakeups.deadline <= std::chrono::steady_clock::now()) return;
    // A limit on the poll itself would set and clear a timer at every wake-up, which is slow.
    if (std::exchange(deadline_, wakeups.deadline) != wakeups.deadline) {
      set(timer_, deadline_.time_since_epoch(), TFD_TIMER_ABSTIME);
    }
    wakeups.when_readable(timer_.get());
  }
  poll(wakeups.descriptors.data(), wakeups.descriptors.size(), -1);
}

}  // namespace roceway
