#include "fabric/survey/host_limits.h"

#include <algorithm>
#include <bit>

#include "base/os/bound_socket.h"
#include "base/os/files.h"
#include "base/text.h"
#include "device/memory/locked_memory.h"

namespace roceway::fabric {
namespace {

using std::to_string;

// The limit is found by trying, as a container has no net.core.rmem_max to read. The kernel doubles
// what it grants.
std::optional<std::uint64_t> largest_buffer(int option) {
  const Descriptor any{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  int granted = 0;
  socklen_t size = sizeof granted;
  if (!set_option(any, SOL_SOCKET, option, INT32_MAX / 2) ||
      getsockopt(any.get(), SOL_SOCKET, option, &granted, &size) != 0) {
    return std::nullopt;
  }
  return granted / 2;
}

std::string kibibytes(std::uint64_t bytes) { return to_string(bytes / 1024) + " KiB"; }

Limit locked_memory(std::optional<std::uint64_t> limit, bool has_nic, const Settings& settings) {
  // The cache of registrations takes at most a quarter of the limit.
  const std::uint64_t wanted = std::max(4 * settings.registration_cache, device::kPinnedAtStart);
  return {
      "locked_memory",
      limit,
      !limit ? "unlimited" : kibibytes(*limit) + (has_nic ? "" : ", and the engine pins nothing"),
      has_nic && limit && *limit < wanted,
      limit && *limit < device::kPinnedAtStart
          ? "No NIC can be used"
          : "Large messages are registered again and again, or copied",
      "Set memlock to unlimited in /etc/security/limits.conf. Under Slurm, set "
      "LimitMEMLOCK=infinity for slurmd and PropagateResourceLimitsExcept=MEMLOCK in slurm.conf"};
}

Limit socket_buffer(const char* name, const std::string& sysctl, std::optional<std::uint64_t> limit,
                    const Settings& settings) {
  return {name,
          limit,
          (limit ? kibibytes(*limit) : "unknown") + ", and a rank asks for " +
              kibibytes(settings.socket_buffer),
          limit && *limit < settings.socket_buffer,
          "The engine keeps less data in flight, which costs bandwidth",
          "sysctl -w " + sysctl + '=' + to_string(settings.socket_buffer)};
}

// A quarter of the table is left for the host's other users.
bool is_tight(const netlink::TableUse& table, std::uint64_t needed) noexcept {
  return std::max(table.used, needed) > table.most / 4 * 3;
}

std::string describe(const netlink::TableUse& table, std::uint64_t needed, const Demand& demand) {
  return to_string(table.used) + " of " + to_string(table.most) + " entries in use, and " +
         counted(demand.hosts, "host") + " take up to " + to_string(needed);
}

std::uint64_t ample(const netlink::TableUse& table, std::uint64_t needed) noexcept {
  return std::max(table.most, std::bit_ceil(2 * std::max(table.used, needed)));
}

Limit neighbours(const std::string& family, const netlink::TableUse& table, std::uint64_t rails,
                 const Demand& demand) {
  const std::uint64_t needed = rails * demand.hosts;
  const std::string sysctl = " net." + family + ".neigh.default.gc_thresh";
  return {"neighbours_" + family,
          table.most,
          describe(table, needed, demand),
          is_tight(table, needed),
          "When the table is full, packets to further hosts are dropped",
          "sysctl -w" + sysctl + "2=" + to_string(ample(table, needed) / 2) + sysctl +
              "3=" + to_string(ample(table, needed))};
}

Limit conntrack(const std::optional<netlink::TableUse>& table, const Demand& demand,
                const Settings& settings) {
  // Each pair of ranks that talk takes an entry. If the table has no entry at all, no rule asks for
  // tracking.
  const bool tracking = table && table->used != 0;
  const std::uint64_t needed = demand.ranks_per_host * demand.ranks_per_host * demand.hosts;
  return {"conntrack",
          table ? std::optional{table->most} : std::nullopt,
          tracking ? describe(*table, needed, demand) : "no connection is tracked",
          tracking && is_tight(*table, needed),
          "When the table is full, packets between further pairs of ranks are dropped",
          "Exempt UDP ports " + to_string(settings.ports.first) + '-' +
              to_string(settings.ports.last) +
              " with a notrack rule, or: sysctl -w net.netfilter.nf_conntrack_max=" +
              to_string(ample(table.value_or(netlink::TableUse{}), needed))};
}

}  // namespace

LimitReadings LimitReadings::take() {
  LimitReadings readings{device::raise_locked_memory_limit(), largest_buffer(SO_RCVBUF),
                         largest_buffer(SO_SNDBUF),           netlink::neighbour_table(AF_INET),
                         netlink::neighbour_table(AF_INET6),  std::nullopt};
  const std::string stem = "/proc/sys/net/netfilter/nf_conntrack_";
  if (const auto most = read_number(stem + "max"); most && *most != 0) {
    readings.conntrack = {read_number(stem + "count").value_or(0), *most};
  }
  return readings;
}

std::vector<Limit> assess_limits(const LimitReadings& readings, const Demand& demand,
                                 const Settings& settings) {
  std::vector<Limit> limits{
      locked_memory(readings.locked_memory, demand.has_nic, settings),
      socket_buffer("receive_buffer", "net.core.rmem_max", readings.receive_buffer, settings),
      socket_buffer("send_buffer", "net.core.wmem_max", readings.send_buffer, settings)};
  if (readings.neighbours_v4 && demand.rails_v4 != 0) {
    limits.push_back(neighbours("ipv4", *readings.neighbours_v4, demand.rails_v4, demand));
  }
  if (readings.neighbours_v6 && demand.rails_v6 != 0) {
    limits.push_back(neighbours("ipv6", *readings.neighbours_v6, demand.rails_v6, demand));
  }
  limits.push_back(conntrack(readings.conntrack, demand, settings));
  return limits;
}

}  // namespace roceway::fabric
