// The table of a window's members.
#include "protocol/rma/rank_map.h"

#include <gtest/gtest.h>

namespace roceway::protocol::rma {
namespace {

TEST(RankMap, FindsAllThatWereAddedAndNoOther) {
  struct Object {
    int rank;
  };
  for (const int stride : {1, 3, 1024}) {
    RankMap<Object> map;
    for (int i = 0; i < 1000; ++i) map.add(std::make_unique<Object>(Object{2 * i * stride}));
    for (int i = 0; i < 2000; ++i) {
      const Object* const found = map.find(i * stride);
      ASSERT_EQ(found != nullptr ? found->rank : -1, i % 2 == 0 ? i * stride : -1);
    }
    EXPECT_EQ(map.all().size(), 1000U);
  }
}

}  // namespace
}  // namespace roceway::protocol::rma
