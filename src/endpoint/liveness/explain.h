// What the user is told about a peer that cannot be reached as it should.
#pragma once

#include <string>
#include <string_view>

#include "endpoint/liveness/silence.h"
#include "endpoint/path/paths.h"

namespace roceway::endpoint {

// The text names both hosts, the likely cause, the remedy, and each path with how it failed.
[[nodiscard]] std::string explain_failure(const Environment& environment,
                                          const fabric::LivenessProber& prober,
                                          const IdleState& idle_state, const Paths& paths,
                                          Fault fault, std::string_view detail);
[[nodiscard]] std::string explain_stop(const fabric::Host& host, const IdleState& idle_state,
                                       const Paths& paths);
// Says why two hosts with NICs talk through their engines.
[[nodiscard]] std::string explain_engines(const fabric::Host& host, const IdleState& idle_state,
                                          const Paths& paths);
[[nodiscard]] std::string explain_stall(const fabric::Host& host, const IdleState& idle_state,
                                        const Path& path);

}  // namespace roceway::endpoint
