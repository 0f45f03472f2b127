#include "progress/idle_watch.h"

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <array>

#include "base/time.h"

namespace roceway {
namespace {

bool notices(const IdleWatch& watch) {
  const Instant end = std::chrono::steady_clock::now() + 20s;
  while (watch.is_quiet() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
  return !watch.is_quiet();
}

TEST(IdleWatch, IsQuietUntilADescriptorIsReadyAndMissesNoneThatWasLeftUnread) {
  const std::array bells{Descriptor{eventfd(0, 0)}, Descriptor{eventfd(0, 0)}};
  const std::array<pollfd, 2> watched{{{bells[0].get(), POLLIN, 0}, {bells[1].get(), POLLIN, 0}}};
  IdleWatch watch;
  for (const Descriptor& bell : bells) {
    ASSERT_TRUE(watch.watch(watched));
    std::this_thread::sleep_for(2ms);
    EXPECT_TRUE(watch.is_quiet());
    eventfd_write(bell.get(), 1);
    EXPECT_TRUE(notices(watch));
    ASSERT_TRUE(watch.watch(watched));
    EXPECT_TRUE(notices(watch));
    eventfd_t rings = 0;
    eventfd_read(bell.get(), &rings);
  }
}

TEST(IdleWatch, SaysWhenADescriptorCannotBeWatched) {
  const pollfd none{-1, POLLIN, 0};
  EXPECT_FALSE(IdleWatch{}.watch({&none, 1}));
}

}  // namespace
}  // namespace roceway
