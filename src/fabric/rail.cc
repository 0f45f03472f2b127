#include "fabric/rail.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <set>

#include "fabric/ethtool.h"
#include "fabric/tcp_table.h"
#include "netlink/routing_table.h"
#include "wire/packet.h"

namespace roceway::fabric {
namespace {

// Whether `link` is a bridge that joins only this host's own containers and virtual machines.
bool is_local_bridge(netlink::Links links, const netlink::Interface& link) {
  return link.kind == "bridge" &&
         std::ranges::all_of(links, [&link](const netlink::Interface& other) {
           return other.master != link.index || other.kind == "veth" || other.kind == "tun" ||
                  other.kind == "dummy";
         });
}

// This guess only orders the addresses, of which few can be published. Probes decide which work.
bool is_doubtful(netlink::Links links, const netlink::Interface& link) {
  constexpr std::array kPatterns{"docker*",   "br-*",     "virbr*", "cni*",       "podman*",
                                 "lx[cd]br*", "flannel*", "cali*",  "tailscale*", "kube-*"};
  return link.point_to_point || is_local_bridge(links, link) ||
         std::ranges::any_of(kPatterns, [&link](const char* pattern) {
           return fnmatch(pattern, link.name.c_str(), 0) == 0;
         });
}

// A link-local IPv6 address means nothing without its interface, which a peer cannot know.
bool is_link_local_v6(const IpAddress& address) {
  return !address.is_v4() && address.bytes()[0] == std::byte{0xfe} &&
         (address.bytes()[1] & std::byte{0xc0}) == std::byte{0x80};
}

// A rail for each usable address of `link`.
std::vector<Rail> rails_on(netlink::Links links, const netlink::Interface& link) {
  std::vector<Rail> rails;
  const std::uint32_t mtu = wire::engine_mtu(link.mtu);
  if (!link.running || mtu == 0) return rails;
  for (const auto& [ip, prefix, label] : link.addresses) {
    if (is_link_local_v6(ip)) continue;
    // A rail's interface is found again by this name, so a label serves only if it names the link.
    const std::string& name = netlink::link_name(label) == link.name ? label : link.name;
    rails.push_back(
        {.interface = name, .address = ip, .prefix = prefix, .mtu = mtu, .index = link.index});
  }
  if (rails.empty()) return rails;
  const std::uint32_t speed = speed_of(links, link).value_or(0);
  const bool doubtful = is_doubtful(links, link);
  for (Rail& rail : rails) {
    rail.speed = speed;
    rail.doubtful = doubtful;
  }
  return rails;
}

// Gives a rail that has no cable the largest MTU and speed among its routes. Path validation finds
// out where a path is narrower.
void inherit_from_uplinks(netlink::Links links, std::span<const netlink::NextHop> hops,
                          Rail& rail) {
  std::set<unsigned> asked;
  std::uint32_t largest = 0;
  for (const netlink::NextHop& hop : hops) {
    const netlink::Interface* const uplink = netlink::find_link(links, hop.interface);
    if (uplink == nullptr || hop.interface == rail.index) continue;
    const std::uint32_t mtu = hop.mtu != 0 ? std::min(hop.mtu, uplink->mtu) : uplink->mtu;
    largest = std::max(largest, wire::engine_mtu(mtu));
    if (asked.insert(hop.interface).second) {
      rail.speed = std::max(rail.speed, speed_of(links, *uplink).value_or(0));
    }
  }
  if (largest != 0) rail.mtu = largest;
}

// `uncabled` has the indexes of lo and of dummy interfaces.
void consult_routes(netlink::Links links, std::span<Rail> rails,
                    const std::set<unsigned>& uncabled) {
  const auto counts = [](const Rail& rail) { return !rail.address.is_loopback(); };
  if (uncabled.empty() && std::ranges::count_if(rails, counts) < 2) return;
  const std::vector<netlink::NextHop> all = netlink::list_next_hops();
  for (Rail& rail : rails) {
    if (!counts(rail)) continue;
    std::vector<netlink::NextHop> hops;
    if (uncabled.contains(rail.index)) {
      hops = netlink::next_hops_from(rail.address, all);
      inherit_from_uplinks(links, hops, rail);
    } else {
      std::ranges::copy_if(all, std::back_inserter(hops), [&](const netlink::NextHop& hop) {
        return hop.interface == rail.index;
      });
    }
    rail.has_own_routes = std::ranges::any_of(hops, &netlink::NextHop::has_gateway) &&
                          std::ranges::none_of(hops, &netlink::NextHop::is_default);
  }
}

void mark_those_in_use(std::span<Rail> rails) {
  // This many addresses always fit in a published address, and then no choice has to be made.
  constexpr std::ptrdiff_t kFew = 5;
  constexpr std::ptrdiff_t kFewOfV6 = 2;
  const auto counts = [](const Rail& rail) { return !rail.address.is_loopback(); };
  const auto is_v6 = [&](const Rail& rail) { return counts(rail) && !rail.address.is_v4(); };
  if (std::ranges::count_if(rails, counts) <= kFew &&
      std::ranges::count_if(rails, is_v6) <= kFewOfV6) {
    return;
  }
  for (const auto& [local, remote] : list_tcp_connections()) {
    if (remote.is_loopback() || std::ranges::count(rails, remote, &Rail::address) != 0) continue;
    for (Rail& rail : rails) rail.in_use = rail.in_use || rail.address == local;
  }
}

}  // namespace

std::vector<Rail> list_rails(netlink::Links links) {
  std::vector<Rail> rails;
  std::set<unsigned> uncabled;
  for (const netlink::Interface& link : links) {
    for (Rail& rail : rails_on(links, link)) {
      if (!rail.address.is_loopback() && (link.loopback || link.kind == "dummy")) {
        uncabled.insert(link.index);
      }
      rails.push_back(std::move(rail));
    }
  }
  std::ranges::stable_partition(rails, [](const Rail& rail) { return rail.address.is_v4(); });
  consult_routes(links, rails, uncabled);
  mark_shared_subnets(rails);
  mark_those_in_use(rails);
  return rails;
}

std::uint8_t count_active_ports(netlink::Links links, const Rail& rail) {
  const netlink::Interface* const link = netlink::find_link(links, rail.index);
  if (link == nullptr) return 1;
  const netlink::Interface& port = netlink::port_of(links, *link);
  if (!port.balances_load) return 1;
  const auto members = std::ranges::count(links, port.index, &netlink::Interface::master);
  return static_cast<std::uint8_t>(std::clamp<std::ptrdiff_t>(members, 1, UINT8_MAX));
}

void mark_shared_subnets(std::span<Rail> rails) noexcept {
  for (Rail& rail : rails) {
    rail.shares_subnet = std::any_of(rails.begin(), rails.end(), [&](const Rail& other) {
      return other.index != rail.index && rail.address.within(other.address, other.prefix);
    });
  }
}

std::vector<std::string> list_dormant_interfaces(netlink::Links links, std::span<const Rail> all) {
  std::vector<std::string> names;
  for (const netlink::Interface& link : links) {
    // A member of a bond or a bridge never gets an address of its own.
    if (link.ethernet && link.master == 0 &&
        std::ranges::count(all, link.index, &Rail::index) == 0 && !is_doubtful(links, link)) {
      names.push_back(link.name);
    }
  }
  return names;
}

}  // namespace roceway::fabric
