#include "base/timer_table.h"

#include <gtest/gtest.h>

namespace roceway {
namespace {

enum class Timer { kFirst, kSecond, kCount };

constexpr Instant kStart{1s};

TEST(TimerTable, StartsWithEveryTimerStopped) {
  const TimerTable<Timer> timers;
  EXPECT_FALSE(timers.is_running(Timer::kFirst) || timers.is_running(Timer::kSecond));
  EXPECT_FALSE(timers.is_due(Timer::kFirst, kStart + 24h));
  EXPECT_EQ(timers.earliest(), kNever);
}

TEST(TimerTable, TimerIsDueFromItsDeadlineUntilItIsStopped) {
  TimerTable<Timer> timers;
  timers.set(Timer::kSecond, kStart);
  EXPECT_TRUE(timers.is_running(Timer::kSecond));
  EXPECT_FALSE(timers.is_running(Timer::kFirst));
  EXPECT_FALSE(timers.is_due(Timer::kSecond, kStart - 1ns));
  EXPECT_TRUE(timers.is_due(Timer::kSecond, kStart));
  EXPECT_TRUE(timers.is_due(Timer::kSecond, kStart + 1s));
  timers.stop(Timer::kSecond);
  EXPECT_FALSE(timers.is_due(Timer::kSecond, kStart + 1s));
  EXPECT_EQ(timers.deadline(Timer::kSecond), kNever);
}

TEST(TimerTable, EarliestFollowsTimersThatAreMovedOrStopped) {
  TimerTable<Timer> timers;
  timers.set(Timer::kFirst, kStart + 2ms);
  timers.set(Timer::kSecond, kStart + 1ms);
  EXPECT_EQ(timers.earliest(), kStart + 1ms);
  timers.set(Timer::kSecond, kStart + 3ms);
  EXPECT_EQ(timers.earliest(), kStart + 2ms);
  timers.stop(Timer::kFirst);
  EXPECT_EQ(timers.earliest(), kStart + 3ms);
}

}  // namespace
}  // namespace roceway
