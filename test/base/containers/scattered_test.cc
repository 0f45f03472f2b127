#include "base/containers/scattered.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "test/sim/support.h"

namespace roceway {
namespace {

TEST(Scattered, GivesEveryRangeRightAndCopiesOnlyWhatIsGathered) {
  sim::for_seeds(200, [](std::uint64_t seed) {
    std::mt19937_64 random{seed};
    const sim::Data message = sim::pattern(1 + random() % 3000, seed);
    std::vector<Bytes> pieces;
    for (Bytes rest = message; !rest.empty(); rest = rest.subspan(pieces.back().size())) {
      pieces.push_back(rest.first(std::min<std::size_t>(rest.size(), 1 + random() % 300)));
    }
    sim::Data buffer(message.size());
    sim::Data gathered(message.size());
    Scattered scattered{buffer.data(), pieces};
    sim::Data seen;
    std::size_t present = 0;
    while (seen.size() != message.size()) {
      const Bytes rest = Bytes{buffer}.subspan(seen.size());
      const Bytes range = rest.first(std::min<std::size_t>(rest.size(), random() % 400));
      if (random() % 2 == 0) {
        scattered.take(range,
                       [&](Bytes piece) { seen.insert(seen.end(), piece.begin(), piece.end()); });
        present = std::max(present, seen.size());
        continue;
      }
      // A reader may gather further than it then reads.
      const std::size_t ahead = std::min<std::size_t>(rest.size(), range.size() + random() % 100);
      scattered.gather(rest.first(ahead));
      for (; present < seen.size() + ahead; ++present) gathered[present] = message[present];
      seen.insert(seen.end(), range.begin(), range.end());
    }
    EXPECT_TRUE(seen == message);
    EXPECT_TRUE(buffer == gathered);
  });
}

}  // namespace
}  // namespace roceway
