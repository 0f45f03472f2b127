#include "progress/keeper.h"

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <csignal>
#include <functional>

namespace roceway {
namespace {

Instant now() { return std::chrono::steady_clock::now(); }

// The limit is for a keeper that never comes, not for a slow one.
bool eventually(const std::function<bool()>& condition) {
  for (const Instant end = now() + 30s; !condition(); std::this_thread::sleep_for(200us)) {
    if (now() > end) return false;
  }
  return true;
}

class KeeperThread : public testing::Test, private Keeper::Client {
 protected:
  void SetUp() override { keeper.start(); }
  void TearDown() override { keeper.stop(); }
  [[nodiscard]] bool falls_asleep() {
    return eventually([&] { return sleeps > 0; });
  }

  Descriptor socket{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<int> turns{0};
  std::atomic<int> sleeps{0};
  std::atomic<int> arrivals{0};
  std::atomic<int> alarms{0};
  // Under the keeper's lock.
  Instant alarm = kNever;
  int backlog = 0;
  sigset_t blocked_signals{};
  Keeper keeper{*this};

 private:
  bool background_progress() noexcept override {
    pthread_sigmask(SIG_SETMASK, nullptr, &blocked_signals);
    ++turns;
    if (eventfd_t count = 0; eventfd_read(socket.get(), &count) == 0) ++arrivals;
    if (now() >= alarm) {
      alarm = kNever;
      ++alarms;
    }
    if (backlog <= 0) return false;
    --backlog;
    return true;
  }
  void add_wakeups(Wakeups& wakeups) noexcept override {
    wakeups.when_readable(socket.get());
    wakeups.at(alarm);
    ++sleeps;
  }
};

TEST_F(KeeperThread, SleepsWithoutATickUntilADescriptorIsReadable) {
  ASSERT_TRUE(falls_asleep());
  std::this_thread::sleep_for(20ms);
  EXPECT_EQ(turns, 1);
  eventfd_write(socket.get(), 1);
  EXPECT_TRUE(eventually([&] { return arrivals == 1; }));
}

TEST_F(KeeperThread, LearnsOfATimerThatIsSetWhileItSleeps) {
  ASSERT_TRUE(falls_asleep());
  {
    const std::lock_guard hold{keeper};
    alarm = now() + 10ms;
  }
  EXPECT_TRUE(eventually([&] { return alarms == 1; }));
}

TEST_F(KeeperThread, FinishesWhatThePollsLeftUndone) {
  keeper.lock_to_poll();
  backlog = 100;
  const int before = turns;
  keeper.unlock();
  EXPECT_TRUE(eventually([&] { return turns > before + 100; }));
}

TEST_F(KeeperThread, StaysOutWhileTheProgramPolls) {
  ASSERT_TRUE(falls_asleep());
  // A busy machine interrupts the polls, and then the keeper is right to step in. One stretch
  // without that is enough: with a readable descriptor, a keeper that stayed in would take turns.
  EXPECT_TRUE(eventually([&] {
    int before = 0;
    for (const Instant start = now(); now() < start + 5ms;) {
      keeper.lock_to_poll();
      if (before == 0) before = turns;
      keeper.unlock();
      eventfd_write(socket.get(), 1);
    }
    return turns == before;
  }));
}

TEST_F(KeeperThread, ComesLateToAProgramThatIsHeldUpInACall) {
  keeper.stop();
  const Keeper::InCall during{keeper};
  const Instant start = now();
  eventfd_write(socket.get(), 1);
  keeper.start();
  EXPECT_TRUE(eventually([&] { return arrivals == 1; }));
  EXPECT_GE(now() - start, 1s);
}

TEST_F(KeeperThread, ComesAsSoonAsALongCallEnds) {
  keeper.stop();
  // A keeper that stayed parked would come only after a second. One prompt attempt is enough, since
  // a busy machine may delay any of them.
  EXPECT_TRUE(eventually([&] {
    const Instant start = now();
    const int before = turns;
    {
      const Keeper::InCall during{keeper};
      keeper.start();
      std::this_thread::sleep_for(20ms);
    }
    const bool came = eventually([&] { return turns != before; });
    keeper.stop();
    return came && now() - start < 500ms;
  }));
}

// The keeper's interval is long here, so that the alarms differ by far more than a machine's noise.
class KeeperAlarm : public KeeperThread {
 protected:
  static constexpr Duration kInterval = 40ms;

  // How long the keeper takes to come after a last poll, which ends with `then`.
  Duration delay_after_poll(Keeper::Alarm kind, const std::function<void()>& then) {
    keeper.stop();
    keeper.start(kInterval, kind);
    for (const Instant end = now() + 3 * kInterval; now() < end; std::this_thread::sleep_for(1ms)) {
      keeper.lock_to_poll();
      keeper.defer(now());
      keeper.unlock();
    }
    keeper.lock_to_poll();
    const Instant start = now();
    const int before = turns;
    then();
    keeper.unlock();
    EXPECT_TRUE(eventually([&] { return turns != before; }));
    return now() - start;
  }
  // A busy machine may spoil any one attempt.
  bool comes_between(Duration least, Duration most, Keeper::Alarm kind,
                     const std::function<void()>& then) {
    return eventually([&] {
      const Duration delay = delay_after_poll(kind, then);
      return least <= delay && delay <= most;
    });
  }
};

TEST_F(KeeperAlarm, IsFarWhileNoWorkDependsOnIt) {
  EXPECT_TRUE(comes_between(3 * kInterval, 9 * kInterval, Keeper::Alarm::kDeferred, [] {}));
  EXPECT_TRUE(comes_between(3 * kInterval, 9 * kInterval, Keeper::Alarm::kPeriodic, [] {}));
}

TEST_F(KeeperAlarm, IsNearWhileWorkIsPending) {
  for (const auto kind : {Keeper::Alarm::kDeferred, Keeper::Alarm::kPeriodic}) {
    EXPECT_TRUE(comes_between(kInterval, 5 * kInterval / 2, kind, [&] { keeper.arm_short(); }));
  }
}

TEST_F(KeeperAlarm, IsWithinTheIntervalAfterAHandOver) {
  for (const auto kind : {Keeper::Alarm::kDeferred, Keeper::Alarm::kPeriodic}) {
    EXPECT_TRUE(comes_between(kInterval / 8, kInterval / 2, kind, [&] { keeper.hand_over(); }));
  }
}

TEST_F(KeeperThread, BlocksSignalsOnlyForItself) {
  ASSERT_TRUE(falls_asleep());
  sigset_t own{};
  pthread_sigmask(SIG_SETMASK, nullptr, &own);
  EXPECT_EQ(sigismember(&own, SIGRTMAX - 1), 0);
  const std::lock_guard hold{keeper};
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGALRM, SIGCHLD, SIGUSR1, SIGRTMAX - 1}) {
    EXPECT_EQ(sigismember(&blocked_signals, signal), 1) << signal;
  }
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    EXPECT_EQ(sigismember(&blocked_signals, fault), 0) << fault;
  }
}

TEST_F(KeeperThread, DoesNothingBetweenStopAndStart) {
  keeper.stop();
  eventfd_write(socket.get(), 1);
  std::this_thread::sleep_for(5ms);
  EXPECT_EQ(arrivals, 0);
  keeper.start();
  EXPECT_TRUE(eventually([&] { return arrivals == 1; }));
}

}  // namespace
}  // namespace roceway
