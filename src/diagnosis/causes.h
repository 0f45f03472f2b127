// The patterns among the ranks' waits that explain them.
#pragma once

#include "diagnosis/verdict.h"

namespace roceway::diagnosis {

// How a queued message fails to match a receive or a probe, if it does so in just one respect.
enum class Miss : std::uint8_t { kCollective, kTag, kCommunicator, kSource, kNone };
[[nodiscard]] Miss compare(const Operation& wait, const Operation& message) noexcept;

// The likeliest first.
[[nodiscard]] std::vector<Cause> find_causes(const JobState& job, const WaitGraph& graph);

}  // namespace roceway::diagnosis
