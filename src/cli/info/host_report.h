// The part of `roceway info` that is about this host: rails, RDMA devices and limits.
#pragma once

#include <string>

#include "cli/common/json.h"
#include "fabric/survey/host_survey.h"

namespace roceway::cli {

// Returns it as text, and adds it to `json`. The limits are judged for a job on so many hosts.
[[nodiscard]] std::string describe_host(const fabric::Survey& survey, unsigned hosts, Json& json);

}  // namespace roceway::cli
