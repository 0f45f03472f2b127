#include "collective/spares.h"

#include <gtest/gtest.h>

#include <vector>

namespace roceway::collective {
namespace {

struct Holder : Spare {
  explicit Holder(std::size_t bytes) : size{bytes} {}
  [[nodiscard]] std::size_t footprint() const { return size; }
  void shrink() { size = 0; }

  std::size_t size;
};

constexpr std::size_t kBudget = Spares<Holder>::kMostKept;

// The memory of each, from the one that is used next.
std::vector<std::size_t> drain(Spares<Holder>& spares) {
  std::vector<std::size_t> sizes;
  while (Holder* const holder = spares.take()) {
    sizes.push_back(holder->size);
    delete holder;
  }
  return sizes;
}

TEST(Spares, TheOldestGiveUpTheirMemoryForTheOneInUse) {
  Spares<Holder> spares;
  for (int i = 0; i < 4; ++i) spares.give(*new Holder{kBudget / 4});
  Holder& hot = *spares.take();
  hot.size = kBudget / 2;
  spares.give(hot);
  EXPECT_EQ(drain(spares), (std::vector<std::size_t>{kBudget / 2, kBudget / 4, kBudget / 4, 0}));
}

TEST(Spares, OneThatIsOverTheBudgetCostsTheOthersNothing) {
  Spares<Holder> spares;
  for (const std::size_t size : {kBudget, kBudget + 1}) spares.give(*new Holder{size});
  EXPECT_EQ(drain(spares), (std::vector<std::size_t>{0, kBudget}));
}

TEST(Spares, OnlyTheNewestOfABurstStay) {
  constexpr std::size_t kMost = Spares<Holder>::kMostSpares;
  Spares<Holder> spares;
  for (std::size_t i = 1; i <= 3 * kMost; ++i) spares.give(*new Holder{i});
  spares.trim();
  const std::vector<std::size_t> left = drain(spares);
  EXPECT_EQ(left.size(), kMost);
  EXPECT_EQ(left.back(), 2 * kMost + 1);
}

}  // namespace
}  // namespace roceway::collective
