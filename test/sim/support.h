// Data and assertions that the tests of several layers use.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "test/sim/network.h"

namespace roceway::sim {

using Data = std::vector<std::byte>;

inline constexpr Faults kAllFaults{
    .loss = 0.05, .duplication = 0.03, .reordering = 0.05, .corruption = 0.01};

// Bytes that differ from place to place, and from `salt` to `salt`.
inline Data pattern(std::size_t size, std::uint64_t salt) {
  Data data(size + sizeof salt);
  for (std::size_t at = 0; at < size; at += sizeof salt) {
    const std::uint64_t word = mix((salt << 32) + at + 1);
    std::memcpy(&data[at], &word, sizeof word);
  }
  data.resize(size);
  return data;
}

// Stops at the first seed that fails, and names it.
template <typename Body>
void for_seeds(std::uint64_t count, Body body) {
  for (std::uint64_t seed = 1; seed <= count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    body(seed);
  }
}

using Words = std::initializer_list<std::string_view>;

inline testing::AssertionResult mentions(const std::string& text, Words words) {
  for (const std::string_view word : words) {
    if (text.find(word) == std::string::npos) {
      return testing::AssertionFailure() << '"' << word << "\" is not in: " << text;
    }
  }
  return testing::AssertionSuccess();
}

inline testing::AssertionResult one_line_mentions(const std::vector<std::string>& lines,
                                                  Words words) {
  if (lines.size() == 1) return mentions(lines.front(), words);
  return testing::AssertionFailure()
         << lines.size() << " lines" << (lines.empty() ? "" : ", the first: " + lines.front());
}

// The text of the Error that `action` throws.
template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace roceway::sim
