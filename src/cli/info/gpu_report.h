// The GPUs of this host, for `roceway info`.
#pragma once

#include <string>
#include <vector>

#include "cli/common/json.h"

namespace roceway::cli {

struct GpuDriverReport {
  std::string vendor;
  std::string library;
  std::string version;
  std::vector<std::string> devices;
  std::string problem;  // Why the driver did not start, if so.
};

// Loads and starts each vendor's driver that is installed.
[[nodiscard]] std::vector<GpuDriverReport> report_on_gpus();

[[nodiscard]] std::string gpus_as_text(const std::vector<GpuDriverReport>& drivers);
[[nodiscard]] Json gpus_as_json(const std::vector<GpuDriverReport>& drivers);

}  // namespace roceway::cli
