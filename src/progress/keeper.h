// The thread that does what is due while the program computes, and the lock that both take.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "base/os/descriptor.h"
#include "base/time.h"
#include "progress/lock.h"
#include "progress/wakeups.h"

namespace roceway {

// A wake-up for each packet would ruin latency. So while the program polls, the keeper only looks
// at a count of its polls, at long intervals. When the count stops moving, the keeper takes over
// and blocks on the stack's descriptors, with no tick, until the program comes back.
class Keeper {
 public:
  // The stack that is looked after. Both calls come with the lock held.
  class Client {
   public:
    virtual ~Client() = default;
    // Does what is due. Returns whether there was anything to do.
    virtual bool background_progress() noexcept = 0;
    virtual void add_wakeups(Wakeups& wakeups) noexcept = 0;
  };

  // An InCall lives for as long as the program is in one of our calls. If no poll comes then, the
  // program has only lost its core, and the keeper would add to the crowd there. So the keeper
  // stays away for much longer.
  class InCall {
   public:
    explicit InCall(Keeper& keeper) noexcept : keeper_{keeper} {
      keeper_.in_call_.store(true, std::memory_order_relaxed);
    }
    InCall(const InCall&) = delete;
    InCall& operator=(const InCall&) = delete;
    ~InCall() {
      // park() stores and loads the same two flags the other way round. With a weaker order than
      // the default, both sides could see the old value, and the keeper would stay parked.
      keeper_.in_call_ = false;
      if (keeper_.parked_) [[unlikely]] {
        keeper_.unpark();
      }
    }

   private:
    Keeper& keeper_;
  };

  // The default of the setting keeper_delay.
  static constexpr Duration kDefaultLookInterval = 1ms;

  explicit Keeper(Client& client) noexcept : client_{client} {}
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() { stop(); }

  // Who sets the alarm for the next look while the program polls.
  enum class Alarm : std::uint8_t {
    kDeferred,  // The program, through defer(). That costs less than a look.
    kPeriodic   // The keeper, so that the program's polls make no system call.
  };

  // Without start() the keeper is only a lock, which is how a simulation uses it.
  void start(Duration look_interval = kDefaultLookInterval, Alarm alarm = Alarm::kDeferred);
  void stop() noexcept;

  // The lock of the program's calls. A thread that holds it may take it again.
  [[gnu::always_inline]] void lock() noexcept {
    if (!mutex_.try_lock()) [[unlikely]] {
      wait_for_lock();
    }
  }
  [[gnu::always_inline]] void unlock() noexcept {
    // The call may have set a timer of which a blocked keeper knows nothing.
    const bool was_blocked = blocked_;
    blocked_ = false;
    mutex_.unlock();
    if (was_blocked) [[unlikely]] {
      wake();
    }
  }
  // lock() for a poll. A thread that polls in a loop would starve the others, so it yields to any
  // that wait.
  void lock_to_poll() noexcept {
    if (waiting_.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      std::this_thread::yield();
    }
    lock();
    count_poll();
  }
  // Counts a poll within another call, under the lock.
  void count_poll() noexcept {
    polls_.store(polls_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  [[nodiscard]] std::uint64_t polls() const noexcept { return polls_; }
  [[nodiscard]] bool is_in_call() const noexcept { return in_call_; }
  // The program is polling at `now`, so the next look is put off. Setting a timer that comes before
  // the kernel's own tick is slow, above all in a virtual machine. So unless work may depend on the
  // keeper soon, the look is put off further. defer(), arm_short() and hand_over() are called under
  // the lock.
  void defer(Instant now) noexcept {
    if (now >= next_deferral_) [[unlikely]] {
      postpone(now);
    }
  }
  // Brings the next look near, in case the program stops polling with work pending.
  void arm_short() noexcept {
    needed_.store(true, std::memory_order_relaxed);
    if (far_.load(std::memory_order_relaxed)) [[unlikely]] {
      far_ = false;
      next_deferral_ = {};
      set_alarm(look_interval_);
    }
  }

  // A call that leaves a large transfer open hands it to the keeper. Unless the program polls
  // first, the keeper takes over after an eighth of its interval.
  void hand_over() noexcept {
    if (!soon_.load(std::memory_order_relaxed)) arm_now();
  }

 private:
  // A far alarm, in look intervals. Either way, a program that stops polling is noticed within
  // eight: a deferred alarm is followed by one look after an interval, and a periodic one by
  // another as long as itself.
  static constexpr int kFarDeferred = 7;
  static constexpr int kFarPeriodic = 4;

  void arm_now() noexcept;
  [[nodiscard]] Duration look_delay() const noexcept {
    return (!far_ ? 1 : periodic_ ? kFarPeriodic : kFarDeferred) * look_interval_;
  }
  [[nodiscard]] Duration hand_over_delay() const noexcept { return look_interval_ / 8; }
  void park(Duration time) noexcept;
  void unpark() noexcept;
  void postpone(Instant now) noexcept;
  void set_alarm(Duration delay) noexcept;
  void wait_for_lock() noexcept;
  void wake() noexcept;
  void run() noexcept;
  void take_turn(Wakeups& wakeups) noexcept;
  void wait(Wakeups& wakeups) noexcept;

  Client& client_;
  Lock mutex_;
  // The keeper sleeps on the client's descriptors, or is about to. Under the lock.
  bool blocked_ = false;
  std::atomic<std::uint64_t> polls_{0};
  std::atomic<std::uint64_t> seen_{0};  // `polls_` at the last look.
  std::atomic<bool> in_call_{false};
  std::atomic<unsigned> waiting_{0};  // Threads of the program that wait for the lock.
  std::atomic<bool> stopping_{false};

  // The alarm for the next look was last set in one of four ways:
  //   soon    By hand_over(), to an eighth of the interval.
  //   near    To the interval, while work may depend on the keeper. No flag is set.
  //   far     To several intervals, while no work does.
  //   parked  By the keeper, to up to kLongestParked, while the program is in a call.
  // These are not one enum. The keeper and the program change them without a common lock, so each
  // must be able to clear one and leave the others, and a parked alarm goes back to near or far.
  std::atomic<bool> soon_{false};
  std::atomic<bool> far_{false};
  std::atomic<bool> parked_{false};
  std::atomic<bool> needed_{false};  // arm_short() has been called since near or far was chosen.
  Duration look_interval_ = kDefaultLookInterval;
  bool periodic_ = false;
  Instant next_deferral_{};  // defer() does nothing before this. Under the lock.
  Instant near_until_{};     // defer() keeps the alarm near until this. Under the lock.

  Descriptor alarm_;           // A timerfd for the next look.
  Descriptor timer_;           // A timerfd for the client's deadline.
  Instant deadline_ = kNever;  // What `timer_` is set to.
  Descriptor wake_event_;      // An eventfd that wakes the keeper.
  std::thread thread_;
};

}  // namespace roceway
