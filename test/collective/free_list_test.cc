#include "collective/free_list.h"

#include <gtest/gtest.h>

#include <vector>

namespace roceway::collective {
namespace {

struct Holder : FreeListEntry {
  explicit Holder(std::size_t bytes) : size{bytes} {}
  [[nodiscard]] std::size_t footprint() const { return size; }
  void shrink() { size = 0; }

  std::size_t size;
};

constexpr std::size_t kBudget = FreeList<Holder>::kMostKept;

// Empties the list, and returns the memory of each entry in the order of their use.
std::vector<std::size_t> drain(FreeList<Holder>& free_list) {
  std::vector<std::size_t> sizes;
  while (Holder* const holder = free_list.take()) {
    sizes.push_back(holder->size);
    delete holder;
  }
  return sizes;
}

TEST(FreeList, TheOldestGiveUpTheirMemoryForTheOneInUse) {
  FreeList<Holder> free_list;
  for (int i = 0; i < 4; ++i) free_list.give(*new Holder{kBudget / 4});
  Holder& hot = *free_list.take();
  hot.size = kBudget / 2;
  free_list.give(hot);
  EXPECT_EQ(drain(free_list), (std::vector<std::size_t>{kBudget / 2, kBudget / 4, kBudget / 4, 0}));
}

TEST(FreeList, OneThatIsOverTheBudgetCostsTheOthersNothing) {
  FreeList<Holder> free_list;
  for (const std::size_t size : {kBudget, kBudget + 1}) free_list.give(*new Holder{size});
  EXPECT_EQ(drain(free_list), (std::vector<std::size_t>{0, kBudget}));
}

TEST(FreeList, OnlyTheNewestOfABurstStay) {
  constexpr std::size_t kMost = FreeList<Holder>::kMostEntries;
  FreeList<Holder> free_list;
  for (std::size_t i = 1; i <= 3 * kMost; ++i) free_list.give(*new Holder{i});
  free_list.trim();
  const std::vector<std::size_t> left = drain(free_list);
  EXPECT_EQ(left.size(), kMost);
  EXPECT_EQ(left.back(), 2 * kMost + 1);
}

}  // namespace
}  // namespace roceway::collective
