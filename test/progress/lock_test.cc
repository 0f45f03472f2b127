#include "progress/lock.h"

#include <gtest/gtest.h>

#include <mutex>
#include <thread>
#include <vector>

#include "base/time.h"

namespace roceway {
namespace {

bool is_free_for_another_thread(Lock& lock) {
  bool taken = false;
  std::thread{[&] { taken = std::unique_lock{lock, std::try_to_lock}.owns_lock(); }}.join();
  return taken;
}

TEST(Lock, IsHeldUntilItsOwnerHasUnlockedAsOftenAsItLocked) {
  Lock lock;
  lock.lock();
  ASSERT_TRUE(lock.try_lock());
  lock.unlock();
  EXPECT_FALSE(is_free_for_another_thread(lock));
  lock.unlock();
  EXPECT_TRUE(is_free_for_another_thread(lock));
}

// A sleeper looks again by itself after a second. A busy machine may delay any one attempt as long.
TEST(Lock, WakesASleeperAsItIsUnlocked) {
  const auto is_prompt = [] {
    Lock lock;
    std::atomic<bool> started = false;
    lock.lock();
    std::thread sleeper{[&] {
      started = true;
      const std::lock_guard hold{lock};
    }};
    while (!started) std::this_thread::yield();
    std::this_thread::sleep_for(20ms);
    const auto start = std::chrono::steady_clock::now();
    lock.unlock();
    sleeper.join();
    return std::chrono::steady_clock::now() - start < 500ms;
  };
  EXPECT_TRUE(is_prompt() || is_prompt() || is_prompt());
}

TEST(Lock, ExcludesAndWakesContendingThreads) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 5000;
  Lock lock;
  int count = 0;
  const auto add = [&] {
    for (int round = 0; round < kRounds; ++round) {
      const std::lock_guard hold{lock};
      const int before = count;
      if (round % 100 == 0) std::this_thread::yield();  // Sends the other threads to sleep.
      count = before + 1;
    }
  };
  std::vector<std::thread> threads(kThreads);
  for (std::thread& thread : threads) thread = std::thread{add};
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(count, kThreads * kRounds);
}

}  // namespace
}  // namespace roceway
