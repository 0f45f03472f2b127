// The limits of a host that hurt a job, each with its remedy.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/settings/settings.h"
#include "netlink/neighbours.h"

namespace roceway::fabric {

// What the kernel says. An empty value means no limit, or a table that is not there.
struct LimitReadings {
  std::optional<std::uint64_t> locked_memory;
  std::optional<std::uint64_t> receive_buffer;
  std::optional<std::uint64_t> send_buffer;
  std::optional<netlink::TableUse> neighbours_v4;
  std::optional<netlink::TableUse> neighbours_v6;
  std::optional<netlink::TableUse> conntrack;

  [[nodiscard]] static LimitReadings take();
};

// What a job will ask of the host.
struct Demand {
  std::uint64_t hosts = 0;
  std::uint64_t ranks_per_host = 0;
  std::uint64_t rails_v4 = 0;
  std::uint64_t rails_v6 = 0;
  bool has_nic = false;
};

struct Limit {
  std::string name;
  std::optional<std::uint64_t> value;
  std::string state;  // The current value and the need, in words.
  bool hurts = false;
  std::string harm;  // What happens when the limit is too low.
  std::string remedy;
};

[[nodiscard]] std::vector<Limit> assess_limits(const LimitReadings& readings, const Demand& demand,
                                               const Settings& settings);

}  // namespace roceway::fabric
