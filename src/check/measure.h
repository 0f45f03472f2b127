// Measures one path: first with UDP probes, which tell faults apart, and then with RoCE itself.
#pragma once

#include "check/endpoint.h"
#include "check/results.h"

namespace roceway::check {

// No call of measure() takes longer than this.
inline constexpr Duration kLongestMeasurement = 30s;

// The path must start at the host of `endpoint`. A thorough measurement takes four times the
// samples.
[[nodiscard]] Measurement measure(Endpoint& endpoint, const Fabric& fabric, const Path& path,
                                  bool thorough);

}  // namespace roceway::check
