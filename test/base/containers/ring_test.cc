#include "base/containers/ring.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace roceway {
namespace {

TEST(Ring, BehavesAsADequeWhileItWrapsAndGrows) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937_64 random{seed};
    Ring<int> ring;
    std::deque<int> model;
    for (int step = 0; step < 500; ++step) {
      if (const auto event = random() % 200; event < 115 || model.empty()) {
        ring.push_back(step);
        model.push_back(step);
      } else if (event < 180) {
        ASSERT_EQ(ring.front(), model.front());
        ring.pop_front();
        model.pop_front();
      } else if (event < 199) {
        ASSERT_EQ(ring.back(), model.back());
        ring.pop_back();
        model.pop_back();
      } else {
        ring.clear();
        model.clear();
      }
      ASSERT_EQ(ring.size(), model.size());
      for (std::size_t i = 0; i < model.size(); ++i) ASSERT_EQ(ring[i], model[i]);
    }
  }
}

}  // namespace
}  // namespace roceway
