// The verdict of `roceway compare`.
#include "cli/compare/comparison.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace roceway::cli {
namespace {

using testing::HasSubstr;

TEST(Comparison, HasTheChancesOfTheMannWhitneyTables) {
  EXPECT_DOUBLE_EQ((Comparison{{1, 2, 3}, {4, 5, 6}}.chance()), 2.0 / 20);
  EXPECT_DOUBLE_EQ((Comparison{{1, 2, 3, 4, 7}, {5, 6, 8, 9, 10}}.chance()), 8.0 / 252);
  EXPECT_DOUBLE_EQ((Comparison{{5, 6, 7, 9, 10}, {1, 2, 3, 4, 8}}.chance()), 14.0 / 252);
  EXPECT_DOUBLE_EQ((Comparison{{1, 1}, {1, 1, 1}}.chance()), 1);
}

TEST(Comparison, GivesARatioOnlyBeyondTheNoise) {
  const std::vector<double> usual{10, 10.1, 9.9, 10.2, 9.8};
  EXPECT_THAT((Comparison{{8, 8.1, 7.9, 8.2, 7.8}, usual}.text()),
              HasSubstr("Roceway was faster: the job took 0.80 times as long"));
  EXPECT_THAT((Comparison{{12, 13, 11, 12, 60}, usual}.text()),
              HasSubstr("Roceway was slower: the job took 1.20 times"));
  EXPECT_THAT((Comparison{{8, 9, 12, 9.5, 11}, usual}.text()), HasSubstr("within the noise"));
  EXPECT_THAT((Comparison{{1}, {2}}.text()), HasSubstr("it takes 4 runs of each"));
}

}  // namespace
}  // namespace roceway::cli
