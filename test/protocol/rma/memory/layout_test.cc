// Going through the bytes of a buffer that is not contiguous.
#include "protocol/rma/memory/layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "test/sim/support.h"

namespace roceway::protocol::rma {
namespace {

TEST(Layout, GivesTheBytesOfItsBlocksInOrderHoweverItIsCut) {
  sim::for_seeds(300, [](std::uint64_t seed) {
    std::mt19937_64 random{seed};
    const auto below = [&](unsigned bound) { return static_cast<std::int64_t>(random() % bound); };
    std::vector<rma::Run> runs;
    std::vector<std::int64_t> once;
    for (std::int64_t blocks = 1 + below(12), start = below(9) - 4; blocks != 0; --blocks) {
      const std::int64_t length = 1 + below(2);
      add_block(runs, start, length);
      for (std::int64_t i = 0; i < length; ++i) once.push_back(start + i);
      start += seed % 2 == 0 ? 1 + below(3) : below(9) - 4;
    }
    const std::int64_t count = 1 + below(4);
    const std::int64_t extent = below(9) - 4;
    std::vector<std::int64_t> expected;
    for (std::int64_t i = 0; i < count; ++i) {
      for (const std::int64_t offset : once) expected.push_back(1000 + i * extent + offset);
    }

    Layout layout{1000, runs, static_cast<std::uint64_t>(count), extent};
    EXPECT_TRUE(layout.bounds().low == std::ranges::min(expected));
    EXPECT_TRUE(layout.bounds().high == std::ranges::max(expected) + 1);
    std::vector<std::int64_t> given;
    while (layout.size() != 0) {
      const std::uint64_t most = 1 + below(7);
      const rma::Run run = layout.take(most);
      ASSERT_TRUE(run.size() != 0 && run.size() <= most);
      for (std::uint64_t i = 0; i < run.size(); ++i) {
        given.push_back(static_cast<std::int64_t>(run.block(i / run.length) + i % run.length));
      }
    }
    EXPECT_EQ(given, expected);
  });
}

TEST(Layout, JoinsTheHalvesOfAnElementThatFollowsARegularRun) {
  std::vector<rma::Run> runs;
  for (const std::int64_t start : {0, 10, 20, 24}) add_block(runs, start, 4);
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].count, 2U);
  EXPECT_EQ(runs[1].length, 8U);
}

}  // namespace
}  // namespace roceway::protocol::rma
