#include <gtest/gtest.h>

#include "congestion/loss_window.h"
#include "congestion/round_trip.h"

namespace roceway::congestion {
namespace {

TEST(LossWindow, HalvesOnCongestionButNeverCloses) {
  LossWindow window;
  const std::uint32_t open = window.packets();
  window.on_congestion();
  EXPECT_EQ(window.packets(), open / 2);
  for (int i = 0; i < 40; ++i) window.on_congestion();
  EXPECT_GE(window.packets(), 2U);  // The requester works with half of it.
}

TEST(LossWindow, GrowsOnceARoundTripUpToWhereItBegan) {
  LossWindow window;
  const std::uint32_t open = window.packets();
  window.on_congestion();
  window.on_delivered(open / 2 - 1);
  EXPECT_EQ(window.packets(), open / 2);
  window.on_delivered(1);
  EXPECT_GT(window.packets(), open / 2);
  for (std::uint32_t i = 0; i < open; ++i) window.on_delivered(window.packets());
  EXPECT_EQ(window.packets(), open);
}

TEST(RoundTrip, SettlesOnASteadyPathWhetherFastOrSlow) {
  for (const Duration path : std::initializer_list<Duration>{10us, 50ms}) {
    RoundTrip round_trip;
    for (int i = 0; i < 200; ++i) round_trip.on_sample(path);
    EXPECT_GE(round_trip.bound(), path - path / 100);
    EXPECT_LE(round_trip.bound(), path + path / 10);
  }
}

TEST(RoundTrip, IsHardlyMovedByOneLongPause) {
  RoundTrip round_trip;
  for (int i = 0; i < 200; ++i) round_trip.on_sample(10us);
  round_trip.on_sample(60s);
  EXPECT_LT(round_trip.bound(), 100us);
}

}  // namespace
}  // namespace roceway::congestion
