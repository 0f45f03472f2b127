// Text from outside, and the lists in variables.
#include "base/text.h"

#include <gtest/gtest.h>

#include "cli/common/lists.h"

namespace roceway::cli {
namespace {

TEST(Text, KeepsUtf8AndNothingThatSteersATerminal) {
  EXPECT_EQ(printable("né €😀"), "né €😀");
  EXPECT_EQ(printable("\n\x1b|\xc2\x9b|\xc0\xaf|\xed\xa0\x80|\xe2\x82"), "?\?|?\?|?\?|?\?\?|??");
}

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
