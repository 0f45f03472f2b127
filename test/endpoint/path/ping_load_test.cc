#include "endpoint/path/ping_load.h"

#include <gtest/gtest.h>

namespace roceway::endpoint {
namespace {

TEST(PingLoad, IsHighForASecondAfterAStormAndNotForASteadyTrickle) {
  PingLoad load;
  Instant now{1s};
  for (int i = 0; i < 10'000; ++i) ASSERT_FALSE(load.on_ping(now += 200us));
  for (int i = 0; i < 1000; ++i) static_cast<void>(load.on_ping(now += 10us));
  EXPECT_TRUE(load.on_ping(now + 500ms));
  EXPECT_FALSE(load.on_ping(now + 2s));
}

}  // namespace
}  // namespace roceway::endpoint
