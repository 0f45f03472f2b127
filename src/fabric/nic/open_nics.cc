#include "fabric/nic/open_nics.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "base/error.h"
#include "device/memory/locked_memory.h"
#include "device/memory/userfault_monitor.h"
#include "fabric/nic/nic_choice.h"
#include "fabric/nic/nic_distance.h"

namespace roceway::fabric {
namespace {

using device::NicPort;

constexpr std::size_t kSmallestLargestMessage = std::size_t{9} << 10;

// The locked-memory limit is tried out and not just compared, since a process may have the right to
// exceed it.
void try_locked_memory(device::Nic& nic, std::size_t needed) {
  const auto limit = device::raise_locked_memory_limit();
  if (!limit || *limit >= needed) return;
  std::vector<std::byte> trial(needed);
  const auto region = nic.register_memory(trial, device::Access::kLocalWrite);
  if (!region) throw Error{device::explain_locked_memory(needed - device::kPinnedAtStart)};
  nic.deregister(*region);
}

// Opens the NIC, which makes `count` open NICs. On failure it returns null and sets the port's
// problem.
std::unique_ptr<device::Nic> try_to_open(NicPort& port, const device::NicOptions& options,
                                         std::size_t count) {
  try {
    static_cast<void>(device::raise_locked_memory_limit());
    auto nic = device::open_nic(port, options);
    if (nic->capabilities().max_message < kSmallestLargestMessage) {
      throw Error{"its largest message is under 9 KiB"};
    }
    try_locked_memory(*nic, count * device::kPinnedAtStart);
    return nic;
  } catch (const Error& error) {
    port.problem = error.what();
    return nullptr;
  }
}

void explain_absence(std::span<const NicPort> unusable, const device::NicOptions& options) {
  std::string causes;
  for (const NicPort& port : unusable) {
    causes += (causes.empty() ? "" : ". ") + port.name() + ": " + port.problem;
  }
  if (options.settings.nic == NicUse::kRequired) {
    throw Error{host_name() + " has no NIC that it can use, and the setting nic is required. " +
                (causes.empty() ? "It has no RDMA device on the rails that it may use" : causes)};
  }
  if (causes.empty()) return;
  options.log.warn_job("nic", host_name() + " cannot use its NIC, so the engine takes over " +
                                  "(ROCEWAY_NIC=required makes this an error). " + causes);
}

void warn_of_missed(std::span<const NicPort> unusable, std::span<const NicPort> used,
                    const device::NicOptions& options) {
  const std::string missed = describe_missed(unusable, used);
  // Whoever names the rails has made the choice.
  if (missed.empty() || !options.settings.rails.empty()) return;
  options.log.warn_job("better nic", host_name() + " uses " + used.front().name() +
                                         ", which may not be the NIC that was meant for the job "
                                         "(name its interface in ROCEWAY_RAILS if it is). " +
                                         missed);
}

void add_caches(std::span<OpenNic> nics, const device::NicOptions& options) {
  const std::size_t capacity = cache_capacity(options.settings.registration_cache,
                                              device::raise_locked_memory_limit(), nics.size());
  try {
    if (capacity == 0)
      throw Error{"the setting registration_cache (ROCEWAY_REGISTRATION_CACHE) is 0"};
    const auto monitor = std::make_shared<device::UserfaultMonitor>();
    for (OpenNic& open : nics) {
      open.cache = std::make_unique<device::RegistrationCache>(*open.nic, monitor, capacity,
                                                               options.counters);
    }
  } catch (const Error& error) {
    for (OpenNic& open : nics) open.why_uncached = error.what();
    options.log.info(host_name() + " registers a buffer for each transfer, as " + error.what());
  }
}

}  // namespace

// Cached registrations must leave room under the limit for those in use, and for queue pairs. All
// NICs pin the same pages, but the kernel counts them for each.
std::size_t cache_capacity(std::size_t setting, std::optional<std::size_t> locked_memory_limit,
                           std::size_t nics) noexcept {
  return std::min(setting, locked_memory_limit.value_or(SIZE_MAX) / 4 / nics);
}

std::optional<OpenNic> open_single_nic(NicPort& port, const device::NicOptions& options) {
  const bool ample = device::has_ample_locked_memory();
  auto nic = try_to_open(port, options, 1);
  if (!nic) return std::nullopt;
  OpenNic open{std::move(nic), nullptr, {}, ample};
  add_caches({&open, 1}, options);
  return open;
}

std::vector<OpenNic> open_nics(std::vector<Rail>& rails, std::vector<NicPort> ports,
                               const device::NicOptions& options) {
  std::vector<OpenNic> nics;
  if (options.settings.nic == NicUse::kOff) return nics;
  const std::vector<netlink::Interface> links = netlink::list_links();
  auto [slower, unusable] = sort_out_nics(std::move(ports), rails, list_rails(links));
  const bool ample = device::has_ample_locked_memory();
  const auto open = [&](NicPort& port) {
    auto nic = try_to_open(port, options, nics.size() + 1);
    if (!nic) return false;
    nics.push_back({std::move(nic), nullptr, {}, ample});
    attach_nic(rails, port, static_cast<std::uint8_t>(nics.size()));
    return true;
  };
  std::vector<NicPort> usable;
  while (nics.empty() && !slower.empty()) {
    usable = take_fastest(slower, rails);
    order_by_distance(usable);
    while (!usable.empty() && !open(usable.front())) {
      unusable.push_back(std::move(usable.front()));
      usable.erase(usable.begin());
    }
  }
  if (nics.empty()) {
    explain_absence(unusable, options);
    return nics;
  }
  warn_of_missed(unusable, usable, options);
  // If this NIC fails to open, a pair of ranks that needs it reports that later.
  const std::size_t second = meeting_nic(usable, rails);
  if (second != 0) open(usable[second]);
  // Each NIC pins all buffers once more, so further NICs are opened only if the limit is ample.
  for (std::size_t i = 1; ample && i < usable.size() && nics.size() < kMostNics; ++i) {
    if (i != second) open(usable[i]);
  }
  add_caches(nics, options);
  for (Rail& rail : rails) {
    if (rail.nic != 0) rail.ports = count_active_ports(links, rail);
  }
  return nics;
}

}  // namespace roceway::fabric
