#include "base/settings/rail_list.h"

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

namespace roceway {
namespace {

using Entries = std::vector<std::string>;

// Which of a fixed set of interfaces the entry names.
std::string named_by(const char* entry) {
  std::string names;
  for (const char* name : {"e0", "e1", "e2", "e08", "e8", "e10", "e11", "ea", "eb", "e0.5"}) {
    if (entry_matches(entry, name, {})) names += (names.empty() ? "" : " ") + std::string{name};
  }
  return names;
}

TEST(RailList, AllMayStandBesideExclusions) {
  for (const char* text : {"all,!e0", "ALL !e0", "!e0,all", "all, ! e0", "'all', '!e0'"}) {
    EXPECT_EQ(parse_rails(text), Entries{"!e0"}) << text;
  }
  EXPECT_EQ(parse_rails("all"), Entries{});
  EXPECT_EQ(parse_rails("^ e0, e1"), (Entries{"^e0", "e1"}));
}

TEST(RailList, ACommaInBracketsPartsNoEntries) {
  EXPECT_EQ(parse_rails("e[0,1],!f[2, 3] g{4,5}"), (Entries{"e[0,1]", "!f[2, 3]", "g{4,5}"}));
}

TEST(RailList, WhatCanMatchOnNoHostIsRefused) {
  for (const char* text : {"all,e0", "!all", "e0,!", "!!e0", "e[0,1", "e0]", "e[0}", "e0/24",
                           "10.1.0.5/33", "!10.1.0.0/x", "10.1.0/24", "fd00::/129", "10.1.0.0/"}) {
    EXPECT_EQ(parse_rails(text), std::nullopt) << text;
  }
}

TEST(RailList, BracketsHoldChoicesAndRangesOfNumbers) {
  for (const char* entry : {"e[0,1]", "E[0, 1]", "e{0,1}", "e[01]", "e[0-1]", "e{0..1}"}) {
    EXPECT_EQ(named_by(entry), "e0 e1") << entry;
  }
  EXPECT_EQ(named_by("e[10,11]"), "e10 e11");
  EXPECT_EQ(named_by("e[8-11]"), "e8 e10 e11");
  EXPECT_EQ(named_by("e[08-10]"), "e08 e10");
  EXPECT_EQ(named_by("e[0,2-8,a-b]"), "e0 e2 e8 ea eb");
  EXPECT_EQ(named_by("e[0.5,1]"), "e1 e0.5");
  EXPECT_EQ(named_by("e[!0,1]"), "e2 e8 ea eb");
  EXPECT_EQ(named_by("e[[:alpha:]]"), "ea eb");
}

}  // namespace
}  // namespace roceway
