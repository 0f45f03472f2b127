// The part of `roceway info` that is about this host: rails, RDMA devices and limits.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/json.h"
#include "fabric/survey/host_survey.h"
#include "fabric/survey/switch_port.h"
#include "netlink/dcb.h"

namespace roceway::cli {

struct AddressReport {
  struct Gid {
    std::optional<unsigned> index;  // The engine has no GID table, and so no index.
    device::RoceVersion version;
  };

  IpAddress ip;
  unsigned prefix = 0;
  std::string why_unused;  // Empty if the address is a rail.
  std::vector<Gid> gids;
};

struct LinkReport {
  netlink::Interface link;
  std::string why_unused;  // Empty if the interface has a rail.
  // These three describe the interface's most promising rail.
  std::string device;  // The RDMA port, or empty for the engine.
  device::RoceVersion version = device::RoceVersion::kV2;
  std::uint32_t roce_mtu = 0;

  std::optional<std::uint32_t> megabits;
  std::optional<std::uint64_t> numa_node;
  std::vector<AddressReport> addresses;
  std::optional<netlink::Dcb> dcb;
  std::optional<fabric::SwitchPort> switch_port;
  std::vector<std::string> switch_mismatches;

  [[nodiscard]] bool used() const noexcept { return why_unused.empty(); }
  [[nodiscard]] const char* provider() const noexcept {
    return device.empty() ? "engine" : "verbs";
  }
};

struct HostReport {
  const fabric::Survey& survey;
  std::vector<LinkReport> links;
  unsigned hosts;  // The size of the job for which the limits are judged.
  std::vector<fabric::Limit> limits;
};

// Adds to `survey` what the drivers, lldpd and the kernel's limits say.
[[nodiscard]] HostReport report_on_host(const fabric::Survey& survey, unsigned hosts);

[[nodiscard]] std::string host_as_text(const HostReport& report);
void add_host_to_json(const HostReport& report, Json& json);

// "v1" or "v2".
[[nodiscard]] const char* version_name(device::RoceVersion version) noexcept;
// "::ffff:10.1.0.5".
[[nodiscard]] std::string gid_text(const IpAddress& address);

}  // namespace roceway::cli
