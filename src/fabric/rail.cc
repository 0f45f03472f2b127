#include "fabric/rail.h"

#include <fnmatch.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/if_bridge.h>
#include <linux/if_vlan.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/log.h"
#include "base/os/descriptor.h"
#include "base/settings/rail_list.h"
#include "base/settings/setting_values.h"
#include "base/text.h"
#include "fabric/netlink/netlink.h"
#include "fabric/netlink/routing_table.h"
#include "fabric/shortlist.h"
#include "fabric/tcp_table.h"
#include "wire/packet.h"

namespace roceway::fabric {
namespace {

// Sysfs would show the network namespace in which it was mounted, which need not be ours.
class InterfaceQuery {
 public:
  InterfaceQuery(const char* name, int family)
      : socket_{socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0)} {
    std::string_view{name}.copy(request_.ifr_name, IFNAMSIZ - 1);
  }

  std::uint32_t mtu() { return ask(SIOCGIFMTU) ? static_cast<std::uint32_t>(request_.ifr_mtu) : 0; }
  unsigned index() { return ask(SIOCGIFINDEX) ? static_cast<unsigned>(request_.ifr_ifindex) : 0; }
  std::uint32_t speed() {
    ethtool_cmd link{};
    link.cmd = ETHTOOL_GSET;
    request_.ifr_data = reinterpret_cast<char*>(&link);
    const std::uint32_t speed = ask(SIOCETHTOOL) ? ethtool_cmd_speed(&link) : 0;
    return speed != static_cast<std::uint32_t>(SPEED_UNKNOWN) ? speed : 0;
  }
  std::string driver() {
    ethtool_drvinfo about{};
    about.cmd = ETHTOOL_GDRVINFO;
    request_.ifr_data = reinterpret_cast<char*>(&about);
    return ask(SIOCETHTOOL) ? about.driver : "";
  }
  // The indexes of a bridge's ports. To another driver this request means something else.
  std::vector<int> bridge_ports() {
    constexpr std::size_t kMostPorts = 1024;  // The kernel's limit.
    std::vector<int> ports(kMostPorts);
    std::array<unsigned long, 4> arguments{BRCTL_GET_PORT_LIST, address_of(ports.data()),
                                           ports.size(), 0};
    request_.ifr_data = reinterpret_cast<char*>(arguments.data());
    ask(SIOCDEVPRIVATE);
    std::erase(ports, 0);
    return ports;
  }
  // Of a bond that balances its load. Any other interface has 0.
  int balanced_members() {
    // As in <linux/if_bonding.h>, which clashes with <net/if.h>.
    constexpr std::int32_t kActiveBackup = 1;
    constexpr std::int32_t kBroadcast = 3;
    struct {
      std::int32_t mode, members, monitor_interval;
    } bond{};
    request_.ifr_data = reinterpret_cast<char*>(&bond);
    ask(SIOCBONDINFOQUERY);
    return bond.mode != kActiveBackup && bond.mode != kBroadcast ? bond.members : 0;
  }
  // The interface that a VLAN is on, and else its own name.
  std::string lower() {
    vlan_ioctl_args vlan{};
    vlan.cmd = GET_VLAN_REALDEV_NAME_CMD;
    std::ranges::copy(request_.ifr_name, std::begin(vlan.device1));
    // For any other interface, the kernel would load the module for VLANs.
    const bool found =
        driver().starts_with("802.1Q") && ioctl(socket_.get(), SIOCGIFVLAN, &vlan) == 0;
    return found ? vlan.u.device2 : request_.ifr_name;
  }

 private:
  bool ask(unsigned long what) { return ioctl(socket_.get(), what, &request_) == 0; }

  Descriptor socket_;
  ifreq request_{};
};

// Whether it is a bridge that joins only this host's own containers and virtual machines.
bool is_local_bridge(const char* name, int family) {
  InterfaceQuery query{name, family};
  if (query.driver() != "bridge") return false;
  return std::ranges::all_of(query.bridge_ports(), [family](int index) {
    std::array<char, IF_NAMESIZE> port{};
    if_indextoname(static_cast<unsigned>(index), port.data());
    const std::string driver = InterfaceQuery{port.data(), family}.driver();
    return driver == "veth" || driver == "tun" || driver == "dummy";
  });
}

// It only orders the addresses, of which few fit in the published one. Probes decide.
bool is_doubtful(const char* name, unsigned flags, int family) {
  constexpr std::array kPatterns{"docker*",   "br-*",     "virbr*", "cni*",       "podman*",
                                 "lx[cd]br*", "flannel*", "cali*",  "tailscale*", "kube-*"};
  return (flags & IFF_POINTOPOINT) != 0 || is_local_bridge(name, family) ||
         std::any_of(kPatterns.begin(), kPatterns.end(),
                     [&](const char* pattern) { return fnmatch(pattern, name, 0) == 0; });
}

unsigned prefix_length(const sockaddr& netmask) {
  const IpAddress mask = SocketAddress::from(netmask).ip;
  unsigned bits = 0;
  for (const std::byte byte : mask.bytes()) {
    bits += static_cast<unsigned>(std::popcount(std::to_integer<unsigned>(byte)));
  }
  return bits;
}

// Such an address means nothing without its interface, which a peer cannot know.
bool is_link_local_v6(const IpAddress& address) {
  return !address.is_v4() && address.bytes()[0] == std::byte{0xfe} &&
         (address.bytes()[1] & std::byte{0xc0}) == std::byte{0x80};
}

// Routes of different MTUs give the largest, and a path that is narrower is found out by its pings.
void inherit_from_uplinks(std::span<const NextHop> hops, Rail& rail) {
  std::map<unsigned, std::pair<std::uint32_t, std::uint32_t>> uplinks;  // Their MTUs and speeds.
  std::uint32_t largest = 0;
  for (const NextHop& hop : hops) {
    if (hop.interface == rail.index) continue;
    const auto [uplink, is_new] = uplinks.try_emplace(hop.interface);
    if (is_new) {
      std::array<char, IF_NAMESIZE> name{};
      if_indextoname(hop.interface, name.data());
      InterfaceQuery query{name.data(), hop.v4 ? AF_INET : AF_INET6};
      uplink->second = {query.mtu(), query.speed()};
    }
    const auto [mtu, speed] = uplink->second;
    largest = std::max(largest, wire::engine_mtu(hop.mtu != 0 ? std::min(hop.mtu, mtu) : mtu));
    rail.speed = std::max(rail.speed, speed);
  }
  if (largest != 0) rail.mtu = largest;
}

// `uncabled` has the indexes of lo and of dummy interfaces.
void consult_routes(std::span<Rail> rails, const std::set<unsigned>& uncabled) {
  const auto counts = [](const Rail& rail) { return !rail.address.is_loopback(); };
  if (uncabled.empty() && std::ranges::count_if(rails, counts) < 2) return;
  const std::vector<NextHop> all = list_next_hops();
  for (Rail& rail : rails) {
    if (!counts(rail)) continue;
    std::vector<NextHop> hops;
    if (uncabled.contains(rail.index)) {
      hops = next_hops_from(rail.address, all);
      inherit_from_uplinks(hops, rail);
    } else {
      std::ranges::copy_if(all, std::back_inserter(hops),
                           [&](const NextHop& hop) { return hop.interface == rail.index; });
    }
    rail.has_own_routes = std::ranges::any_of(hops, &NextHop::has_gateway) &&
                          std::ranges::none_of(hops, &NextHop::is_default);
  }
}

void mark_those_in_use(std::span<Rail> rails) {
  // Whatever their families, so many fit in a published address.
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

// As in Open MPI's own lists, a ^ before the first entry holds for all.
bool excludes(const std::string& entry, std::span<const std::string> wanted) {
  return wanted.front().starts_with('^') || is_exclusion(entry);
}

// The entries that ask for a rail which is down or absent, in quotes.
std::vector<std::string> missing_entries(std::span<const Rail> all,
                                         std::span<const std::string> wanted) {
  std::vector<std::string> missing;
  for (const std::string& entry : wanted) {
    const auto is_match = [&](const Rail& rail) {
      return entry_matches(entry, rail.interface, rail.address);
    };
    if (!excludes(entry, wanted) && std::ranges::none_of(all, is_match)) {
      missing.push_back(quote(entry));
    }
  }
  return missing;
}

std::string describe_entries(std::span<const std::string> missing) {
  return "the setting rails (ROCEWAY_RAILS) has " + listed(missing) + ", which " +
         (missing.size() == 1 ? "matches" : "match") + " nothing";
}

std::string describe(std::span<const Rail> rails) {
  std::string text;
  for (const Rail& rail : rails) {
    text += (text.empty() ? "" : ", ") + rail.interface + " (" + rail.address.text() + '/' +
            std::to_string(rail.prefix) + ')';
  }
  return text.empty() ? "none" : text;
}

}  // namespace

std::vector<Rail> list_rails() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw Error{"cannot list the interfaces: " + describe_errno()};
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner{first, freeifaddrs};
  std::vector<Rail> rails;
  std::set<unsigned> uncabled;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    constexpr unsigned kWorking = IFF_UP | IFF_RUNNING;
    if ((family != AF_INET && family != AF_INET6) || (entry->ifa_flags & kWorking) != kWorking) {
      continue;
    }
    InterfaceQuery query{entry->ifa_name, family};
    const Rail rail{.interface = entry->ifa_name,
                    .address = SocketAddress::from(*entry->ifa_addr).ip,
                    .prefix = prefix_length(*entry->ifa_netmask),
                    .mtu = wire::engine_mtu(query.mtu()),
                    .index = query.index(),
                    .speed = query.speed(),
                    .doubtful = is_doubtful(entry->ifa_name, entry->ifa_flags, family)};
    if (rail.mtu == 0 || is_link_local_v6(rail.address)) continue;
    if (!rail.address.is_loopback() &&
        ((entry->ifa_flags & IFF_LOOPBACK) != 0 || query.driver() == "dummy")) {
      uncabled.insert(rail.index);
    }
    rails.push_back(rail);
  }
  consult_routes(rails, uncabled);
  mark_shared_subnets(rails);
  mark_those_in_use(rails);
  return rails;
}

std::uint8_t count_active_ports(const Rail& rail) {
  const int family = rail.address.is_v4() ? AF_INET : AF_INET6;
  const std::string port = InterfaceQuery{rail.interface.c_str(), family}.lower();
  return static_cast<std::uint8_t>(
      std::clamp(InterfaceQuery{port.c_str(), family}.balanced_members(), 1, 255));
}

void mark_shared_subnets(std::span<Rail> rails) noexcept {
  for (Rail& rail : rails) {
    rail.shares_subnet = std::any_of(rails.begin(), rails.end(), [&](const Rail& other) {
      return other.index != rail.index && rail.address.within(other.address, other.prefix);
    });
  }
}

std::vector<std::string> list_dormant_interfaces(std::span<const Rail> all) {
  using netlink::Attribute;
  std::vector<std::string> names;
  const auto consider = [&](const Attribute& header, const std::vector<Attribute>& rest) {
    const auto link = header.as<ifinfomsg>();
    const std::string name = find(rest, IFLA_IFNAME).text();
    // A member of a bond or a bridge never gets an address of its own.
    if (link.ifi_type == ARPHRD_ETHER && find(rest, IFLA_MASTER).data.empty() &&
        std::ranges::count(all, static_cast<unsigned>(link.ifi_index), &Rail::index) == 0 &&
        !is_doubtful(name.c_str(), link.ifi_flags, AF_INET)) {
      names.push_back(name);
    }
  };
  netlink::query({RTM_GETLINK, netlink::bytes_of(ifinfomsg{})}, consider);
  return names;
}

bool is_wanted(const Rail& rail, std::span<const std::string> wanted, bool loopback_too) {
  const auto leaves_out = [&](const std::string& entry) { return excludes(entry, wanted); };
  bool taken =
      std::ranges::all_of(wanted, leaves_out) && (loopback_too || !rail.address.is_loopback());
  for (const std::string& entry : wanted) {
    if (!entry_matches(entry, rail.interface, rail.address)) continue;
    if (leaves_out(entry)) return false;
    taken = true;
  }
  return taken;
}

std::vector<Rail> select_rails(std::span<const Rail> all, std::span<const std::string> wanted) {
  const bool only_loopback =
      std::all_of(all.begin(), all.end(), [](const Rail& r) { return r.address.is_loopback(); });
  std::vector<Rail> chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen),
                       [&](const Rail& rail) { return is_wanted(rail, wanted, only_loopback); });
  if (chosen.empty() && !wanted.empty()) {
    if (const std::vector<std::string> missing = missing_entries(all, wanted); !missing.empty()) {
      throw Error{describe_entries(missing) + " on " + host_name() +
                  "; allowed: the name, a pattern or the subnet of an interface " +
                  "that is up: " + describe(all)};
    }
    throw Error{"the setting rails (ROCEWAY_RAILS) leaves no interface on " + host_name() +
                "; it has: " + describe(all)};
  }
  if (chosen.empty()) {
    throw Error{host_name() + " has no interface that is up and has an IP address; bring one up"};
  }
  std::stable_sort(chosen.begin(), chosen.end(), [](const Rail& a, const Rail& b) {
    return std::tuple{!a.doubtful, a.speed, a.mtu, a.address.is_v4()} >
           std::tuple{!b.doubtful, b.speed, b.mtu, b.address.is_v4()};
  });
  return shortlist(chosen);
}

std::string describe_missing_rails(std::span<const Rail> all, std::span<const std::string> wanted) {
  const std::vector<std::string> missing = missing_entries(all, wanted);
  const auto is_taken = [&](const Rail& rail) { return is_wanted(rail, wanted); };
  if (missing.empty() || std::ranges::none_of(all, is_taken)) return "";
  return describe_entries(missing) +
         " that is up, so the other rails carry the traffic; check the link, or correct the list";
}

}  // namespace roceway::fabric
