// The lists in variables.
#include "cli/common/lists.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace roceway::cli {
namespace {

TEST(Lists, KeepEmptyPiecesOnlyOnRequest) {
  EXPECT_EQ(split(":a::b,", ":,"), (Words{"a", "b"}));
  EXPECT_EQ(split_fields(":a::b:", ":"), (Words{"", "a", "", "b"}));
  EXPECT_EQ(join(Words{"", "a", "b"}, ", "), ", a, b");
}

TEST(Lists, TakeOnlyAWholeItemAsPresent) {
  EXPECT_EQ(append("roceway0,sm", ',', "roceway"), "roceway0,sm,roceway");
  EXPECT_EQ(append("roceway,sm", ',', "roceway"), "roceway,sm");
  EXPECT_EQ(prepend("/a", ':', "/ab:/a"), "/a:/ab:/a");
  EXPECT_EQ(prepend("/a", ':', "/a:/b"), "/a:/b");
}

}  // namespace
}  // namespace roceway::cli
