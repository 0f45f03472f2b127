#include "base/settings/setting_values.h"

#include <gtest/gtest.h>

namespace roceway {
namespace {

using Names = std::vector<std::string>;

TEST(SettingValues, SpacesAndPairedQuotesAreStripped) {
  for (const char* text : {"4k", " 4k\t", "4k\r\n", "\"4k\"", "' 4k '\r", "\"'4k'\"",
                           "\u201c4k\u201d", "\ufeff4k\u00a0"}) {
    EXPECT_EQ(bare_value(text), "4k") << text;
  }
  for (const char* text : {"\"", "\"4k", "\"4k'", R"("a","b")"}) EXPECT_EQ(bare_value(text), text);
  EXPECT_EQ(bare_value(" \"\" "), "");
}

TEST(SettingValues, QuotingEscapesWhatWouldActOnATerminal) {
  EXPECT_EQ(quote("a\x1b[2J\r\n\"\\\x7f\u00b5"), "\"a\\x1b[2J\\r\\n\\\"\\\\\\x7f\u00b5\"");
}

TEST(SettingValues, SizesTakeEverySpellingOfAUnit) {
  for (const char* text :
       {"65536", "065536", "65536B", "65536 bytes", "64k", "64K", "64KB", "64kb", "64Ki", "64KiB",
        "64 KiB", "64\u00a0KiB", "64.0k", "0.0625M", ".0625M"}) {
    EXPECT_EQ(parse_size(text), 65536U) << text;
  }
  EXPECT_EQ(parse_size("1.5M"), 1572864U);
  EXPECT_EQ(parse_size("0.1k"), 102U);
  EXPECT_EQ(parse_size("16g"), std::uint64_t{1} << 34);
}

TEST(SettingValues, SizesRefuseNonsenseAndAmbiguity) {
  for (const char* text : {"", "k", ".", ".k", "-1", "1e3", "0x10", "64x", "64kk", "64 k B",
                           "1.2.3k", "8.192", "8,192", "1,5M", "8 192", "64Kbit"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(SettingValues, NumbersNeverWrapAround) {
  EXPECT_EQ(parse_size("18446744073709551615"), ~std::uint64_t{0});
  EXPECT_EQ(parse_size("18446744073709551616"), std::nullopt);
  EXPECT_EQ(parse_size("16777216T"), std::nullopt);
  EXPECT_EQ(parse_size("18014398509481985k"), std::nullopt);
  EXPECT_EQ(parse_size("0.99999999999999999999999999999999k"), 1023U);
  EXPECT_EQ(parse_duration("9223372037s"), std::nullopt);
  EXPECT_EQ(parse_duration("18446744094s"), std::nullopt);
  EXPECT_EQ(parse_port_range("70536"), std::nullopt);
}

TEST(SettingValues, TimesAreSecondsUnlessTheySayOtherwise) {
  for (const char* text : {"90", "90s", "90 Seconds", "90000ms", "1.5m", "1.5 MIN", "0.025h"}) {
    EXPECT_EQ(parse_duration(text), 90s) << text;
  }
  for (const char* text : {"", "s", "-5", "5 weeks", "1:30", "1m30s", "inf"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

TEST(SettingValues, SwitchesTakeTheUsualWords) {
  for (const char* text : {"on", "ON", "Yes", "y", "TRUE", "1", "enabled"}) {
    EXPECT_EQ(parse_switch(text), true) << text;
  }
  for (const char* text : {"off", "Off", "NO", "n", "false", "0", "disabled"}) {
    EXPECT_EQ(parse_switch(text), false) << text;
  }
  for (const char* text : {"", "2", "o", "auto"}) {
    EXPECT_EQ(parse_switch(text), std::nullopt) << text;
  }
}

TEST(SettingValues, PortsAreOneOrARisingRange) {
  EXPECT_EQ(parse_port_range("5000"), (PortRange{5000, 5000}));
  for (const char* text :
       {"5000-5100", "5000 - 5100", "5000:5100", "5000..5100", "5000\u20135100"}) {
    EXPECT_EQ(parse_port_range(text), (PortRange{5000, 5100})) << text;
  }
  for (const char* text : {"", "-", "5000-", "-5000", "5100-5000", "1-2-3", "1-2:3", "5000,5100"}) {
    EXPECT_EQ(parse_port_range(text), std::nullopt) << text;
  }
}

TEST(SettingValues, NamesSplitAtCommasAndSpacesAndKeepTheirCase) {
  EXPECT_EQ(parse_names("enP1s0, ens*  10.0.0.0/8,fd00::/64,"),
            (Names{"enP1s0", "ens*", "10.0.0.0/8", "fd00::/64"}));
  EXPECT_EQ(parse_names(R"("e0", 'e1')"), (Names{"e0", "e1"}));
  EXPECT_EQ(parse_names("ALL"), Names{});
  for (const char* text : {",", "e[0,1", "e0\x1b", "\"e0", "e0;e1", "$RAILS", "e0 # fast"}) {
    EXPECT_EQ(parse_names(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace roceway
