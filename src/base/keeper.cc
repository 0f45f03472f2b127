#include "base/keeper.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include <csignal>
#include <mutex>
#include <system_error>

#include "base/error.h"

namespace roceway {
namespace {

// While it lives, the calling thread takes no signal, and nor will a thread that it starts.
class SignalsBlocked {
 public:
  SignalsBlocked() noexcept {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

void Keeper::start(Duration look_interval) {
  if (thread_.joinable()) return;
  bell_ = Descriptor{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  if (!bell_) {
    throw Error{"cannot open an event descriptor: " + describe_errno() + "; see ulimit -n"};
  }
  stopping_ = false;
  try {
    const SignalsBlocked blocked;
    thread_ = std::thread{[this, look_interval] { run(look_interval); }};
  } catch (const std::system_error& error) {
    throw Error{"cannot start the keeper thread: " + error.code().message() + "; see ulimit -u"};
  }
}

void Keeper::stop() noexcept {
  if (!thread_.joinable()) return;
  stopping_ = true;
  ring();
  thread_.join();
}

void Keeper::wait_for_lock() noexcept {
  ++waiting_;
  mutex_.lock();
  --waiting_;
}

void Keeper::ring() noexcept { eventfd_write(bell_.get(), 1); }

void Keeper::run(Duration look_interval) noexcept {
  pthread_setname_np(pthread_self(), "roceway-keeper");
  Wakeups wakeups;
  std::uint64_t seen = polls_;
  bool rung = true;
  while (!stopping_) {
    wakeups.descriptors.clear();
    wakeups.deadline = kNever;
    wakeups.when_readable(bell_.get());
    const std::uint64_t polls = polls_.load(std::memory_order_relaxed);
    if (rung || polls != seen || waiting_ != 0) {
      seen = polls;
      wakeups.at(std::chrono::steady_clock::now() + look_interval);
    } else {
      take_turn(wakeups);
    }
    wait(wakeups);
    eventfd_t rings = 0;
    rung = wakeups.descriptors.front().revents != 0 && eventfd_read(bell_.get(), &rings) == 0;
  }
}

void Keeper::take_turn(Wakeups& wakeups) noexcept {
  const std::lock_guard hold{mutex_};
  blocked_ = !ward_.tend();
  if (blocked_) {
    ward_.add_wakeups(wakeups);
  } else {
    wakeups.at_once();
  }
}

void Keeper::wait(Wakeups& wakeups) noexcept {
  timespec limit{};
  if (wakeups.deadline != kNever) {
    const Duration left = wakeups.deadline - std::chrono::steady_clock::now();
    if (left <= 0ns) return;
    limit = {left / 1s, (left % 1s).count()};
  }
  ppoll(wakeups.descriptors.data(), wakeups.descriptors.size(),
        wakeups.deadline == kNever ? nullptr : &limit, nullptr);
}

}  // namespace roceway
