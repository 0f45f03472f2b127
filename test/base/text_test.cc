#include "base/text.h"

#include <gtest/gtest.h>

namespace roceway {
namespace {

using Fields = std::vector<std::string>;

TEST(Split, EndsAFieldAtAnySeparator) {
  EXPECT_EQ(split_fields(",a,:b,", ",:"), (Fields{"", "a", "", "b"}));
  EXPECT_EQ(split(",a,:b,", ",:"), (Fields{"a", "b"}));
  EXPECT_TRUE(split_fields("", ",").empty());
}

TEST(ToUpper, ChangesOnlyAsciiLetters) { EXPECT_EQ(to_upper("az_9-é`{"), "AZ_9-é`{"); }

TEST(Text, KeepsUtf8AndNothingThatSteersATerminal) {
  EXPECT_EQ(printable("né €😀"), "né €😀");
  EXPECT_EQ(printable("\n\x1b|\xc2\x9b|\xc0\xaf|\xed\xa0\x80|\xe2\x82"), "?\?|?\?|?\?|?\?\?|??");
}

}  // namespace
}  // namespace roceway
