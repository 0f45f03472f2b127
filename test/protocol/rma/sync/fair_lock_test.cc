// The order in which the ranks that wait get a lock.
#include "protocol/rma/sync/fair_lock.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "test/sim/support.h"

namespace roceway::protocol::rma {
namespace {

TEST(FairLock, AWaiterThatBecomesUrgentJoinsTheHoldersOfItsMode) {
  FairLock lock;
  ASSERT_TRUE(lock.request(0, LockMode::kSomeExclusive));
  ASSERT_FALSE(lock.request(1, LockMode::kAllShared));
  ASSERT_FALSE(lock.request(2, LockMode::kSomeExclusive));
  EXPECT_FALSE(lock.urge(1));
  EXPECT_TRUE(lock.urge(2));
  std::vector<int> granted;
  for (int i = 0; i < 2; ++i) lock.release([&](int rank) { granted.push_back(rank); });
  EXPECT_EQ(granted, std::vector{1});
  EXPECT_FALSE(lock.contended());
}

TEST(FairLock, NeverMixesModesAndPassesNobodyOverForLong) {
  constexpr int kRanks = 6;
  sim::for_seeds(50, [](std::uint64_t seed) {
    std::mt19937_64 random{seed};
    FairLock lock;
    std::map<int, LockMode> holding;
    // With the count of ranks that have passed it.
    std::map<int, std::pair<LockMode, int>> waiting;
    const auto grant = [&](int rank) {
      const LockMode mode = waiting.extract(rank).mapped().first;
      for (const auto& [other, held] : holding) {
        EXPECT_TRUE(held == LockMode::kShared && mode == LockMode::kShared);
      }
      holding[rank] = mode;
      for (auto& [other, state] : waiting) EXPECT_LT(++state.second, kRanks * kRanks);
    };
    for (int step = 0; step < 1000; ++step) {
      const auto rank = static_cast<int>(random() % kRanks);
      if (holding.erase(rank) != 0) {
        lock.release(grant);
      } else if (!waiting.contains(rank)) {
        const LockMode mode = random() % 8 == 0 ? LockMode::kExclusive : LockMode::kShared;
        waiting[rank] = {mode, 0};
        if (lock.request(rank, mode)) grant(rank);
      }
      ASSERT_TRUE(waiting.empty() || !holding.empty());
    }
  });
}

}  // namespace
}  // namespace roceway::protocol::rma
