#include "fabric/nic/nic_choice.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "wire/mtu.h"

namespace roceway::fabric {
namespace {

using device::NicPort;
using device::RoceVersion;

// The interface must match too: a container bridge may have the address of a GID from another
// namespace. A second IPv4 address is listed under a label, such as eth0:1.
bool has_gid(const NicPort& port, const Rail& rail, RoceVersion version) {
  const std::string interface = netlink::link_name(rail.interface);
  return std::any_of(port.gids.begin(), port.gids.end(), [&](const device::Gid& gid) {
    return gid.address == rail.address && gid.version == version && gid.interface == interface;
  });
}

bool serves(const NicPort& port, const Rail& rail) {
  return has_gid(port, rail, RoceVersion::kV2) || has_gid(port, rail, RoceVersion::kV1);
}

bool serves_any(const NicPort& port, std::span<const Rail> rails) {
  return std::any_of(rails.begin(), rails.end(), [&](const Rail& r) { return serves(port, r); });
}

// The lower of two speeds. The RDMA port's speed is coarse on some drivers. A bond's speed is the
// sum over its members, of which a queue pair uses only one.
std::uint32_t usable_speed(const NicPort& port, std::span<const Rail> rails) {
  std::uint32_t of_interface = 0;
  for (const Rail& rail : rails) {
    if (serves(port, rail)) of_interface = std::max(of_interface, rail.speed);
  }
  const auto [lower, higher] = std::minmax(of_interface, port.speed);
  return lower != 0 ? lower : higher;
}

bool has_address(const NicPort& port) {
  const IpAddress link_local = *IpAddress::parse("fe80::");
  return std::ranges::any_of(port.gids, [&](const device::Gid& gid) {
    return !gid.interface.empty() && !gid.address.within(link_local, 10);
  });
}

bool sorts_before(const IpAddress& a, const IpAddress& b) {
  return std::ranges::lexicographical_compare(a.gid(), b.gid());
}

}  // namespace

NicCandidates sort_out_nics(std::vector<NicPort> ports, std::span<const Rail> chosen,
                            std::span<const Rail> all) {
  NicCandidates candidates;
  for (NicPort& port : ports) {
    if (port.problem.empty() && !serves_any(port, all)) {
      port.problem = "it has no GID for an address of this host; give its interface an IP address";
    }
    if (!port.problem.empty()) {
      candidates.unusable.push_back(std::move(port));
    } else if (serves_any(port, chosen)) {
      candidates.usable.push_back(std::move(port));
    }
  }
  return candidates;
}

std::vector<NicPort> take_fastest(std::vector<NicPort>& ports, std::span<const Rail> rails) {
  std::uint32_t best = 0;
  for (const NicPort& port : ports) best = std::max(best, usable_speed(port, rails));
  const auto fast = std::stable_partition(ports.begin(), ports.end(), [&](const NicPort& port) {
    const std::uint32_t speed = usable_speed(port, rails);
    return speed != 0 && speed <= best / 2;
  });
  std::vector<NicPort> fastest{std::make_move_iterator(fast), std::make_move_iterator(ports.end())};
  ports.erase(fast, ports.end());
  return fastest;
}

std::string describe_missed(std::span<const NicPort> unusable, std::span<const NicPort> used) {
  std::uint32_t best = 0;
  for (const NicPort& port : used) best = std::max(best, port.speed);
  std::string text;
  for (const NicPort& port : unusable) {
    const bool faster = best != 0 && port.speed > best;
    const bool down = port.mtu == 0 && has_address(port);
    if (!faster && !down) continue;
    text += (text.empty() ? "" : ". ") + port.name() +
            (faster ? " is faster, at " + std::to_string(port.speed / 1000) + " Gb/s"
                    : " has an address") +
            ", but " + port.problem;
  }
  return text;
}

std::size_t meeting_nic(std::span<const NicPort> ports, std::span<const Rail> rails) {
  const Rail* lowest = nullptr;
  for (const Rail& rail : rails) {
    const bool served =
        std::any_of(ports.begin(), ports.end(), [&](const NicPort& p) { return serves(p, rail); });
    if (served && (lowest == nullptr || sorts_before(rail.address, lowest->address)))
      lowest = &rail;
  }
  for (std::size_t index = 0; lowest != nullptr && index < ports.size(); ++index) {
    for (const Rail& rail : rails) {
      if (rail.address.within(lowest->address, lowest->prefix) && serves(ports[index], rail)) {
        return index;
      }
    }
  }
  return 0;
}

void attach_nic(std::vector<Rail>& rails, const NicPort& port, std::uint8_t number) {
  for (Rail& rail : rails) {
    if (rail.nic != 0 || !serves(port, rail)) continue;
    rail.nic = number;
    rail.versions = {has_gid(port, rail, RoceVersion::kV1), has_gid(port, rail, RoceVersion::kV2)};
    rail.mtu = wire::mtu_within(std::min(rail.mtu, port.mtu), true);
  }
  std::stable_sort(rails.begin(), rails.end(), [](const Rail& a, const Rail& b) {
    return std::pair{a.nic == 0, a.nic} < std::pair{b.nic == 0, b.nic};
  });
}

}  // namespace roceway::fabric
