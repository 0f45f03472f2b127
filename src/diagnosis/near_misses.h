// Unexpected messages that a waiting rank was probably meant to receive, but for one slip.
#pragma once

#include "diagnosis/verdict.h"

namespace roceway::diagnosis {

// How a queued message fails to match a receive or a probe, if it does so in just one respect.
enum class Miss : std::uint8_t { kCollective, kTag, kCommunicator, kSource, kNone };
[[nodiscard]] Miss compare(const Operation& wait, const Operation& message) noexcept;

// Takes the nearest miss of each of `ranks`, and gives one cause for those that miss in the same
// way.
[[nodiscard]] std::vector<Cause> find_near_misses(const JobState& job, const Ranks& ranks);

}  // namespace roceway::diagnosis
