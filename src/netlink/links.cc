#include "netlink/links.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/os/files.h"
#include "netlink/query.h"

namespace roceway::netlink {
namespace {

// The modes of a bond as in <linux/if_bonding.h>, which clashes with <net/if.h>.
constexpr std::uint8_t kActiveBackup = 1;
constexpr std::uint8_t kBroadcast = 3;

struct Listing {
  std::map<unsigned, Interface> by_index;
  std::map<unsigned, unsigned> port_of_vlan;  // Only for ports in this network namespace.
};

void add_link(const ifinfomsg& header, const std::vector<Attribute>& attributes, Listing& listing) {
  Interface link;
  link.name = link.port = find(attributes, IFLA_IFNAME).text();
  link.index = static_cast<unsigned>(header.ifi_index);
  link.master = find(attributes, IFLA_MASTER).as<std::uint32_t>();
  link.ethernet = header.ifi_type == ARPHRD_ETHER;
  link.loopback = (header.ifi_flags & IFF_LOOPBACK) != 0;
  link.point_to_point = (header.ifi_flags & IFF_POINTOPOINT) != 0;
  link.enabled = (header.ifi_flags & IFF_UP) != 0;
  link.running = link.enabled && (header.ifi_flags & IFF_RUNNING) != 0;
  link.mtu = find(attributes, IFLA_MTU).as<std::uint32_t>();
  const std::vector<Attribute> info = find(attributes, IFLA_LINKINFO).nested();
  const std::vector<Attribute> details = find(info, IFLA_INFO_DATA).nested();
  link.kind = find(info, IFLA_INFO_KIND).text();
  if (link.kind == "vlan") {
    link.vlan = find(details, IFLA_VLAN_ID).as<std::uint16_t>();
    if (find(attributes, IFLA_LINK_NETNSID).data.empty()) {
      listing.port_of_vlan[link.index] = find(attributes, IFLA_LINK).as<std::uint32_t>();
    }
  } else if (link.kind == "bond") {
    const auto mode = find(details, IFLA_BOND_MODE).as<std::uint8_t>();
    link.balances_load = mode != kActiveBackup && mode != kBroadcast;
  }
  const auto counts = find(attributes, IFLA_STATS64).as<rtnl_link_stats64>();
  link.rx_dropped = counts.rx_dropped;
  link.rx_missed = counts.rx_missed_errors;
  link.rx_errors = counts.rx_errors;
  link.tx_dropped = counts.tx_dropped;
  listing.by_index[header.ifi_index] = std::move(link);
}

void add_address(const ifaddrmsg& header, const std::vector<Attribute>& attributes,
                 Listing& listing) {
  const auto found = listing.by_index.find(header.ifa_index);
  const bool is_ip = header.ifa_family == AF_INET || header.ifa_family == AF_INET6;
  // On a point-to-point link IFA_ADDRESS is the other end's.
  Bytes raw = find(attributes, IFA_LOCAL).data;
  if (raw.empty()) raw = find(attributes, IFA_ADDRESS).data;
  if (found == listing.by_index.end() || !is_ip || raw.empty()) return;
  Interface& link = found->second;
  const std::string label = find(attributes, IFA_LABEL).text();
  link.addresses.push_back(
      {IpAddress{raw}, header.ifa_prefixlen, label.empty() ? link.name : label});
}

std::string device_folder(const Interface& link) {
  return "/sys/class/net/" + link.port + "/device";
}

}  // namespace

std::vector<Interface> list_links() {
  Listing listing;
  const auto dump = [&listing]<typename Header>(std::uint16_t type, Header header, auto add) {
    const int error = query({type, bytes_of(header)},
                            [&](const Attribute& first, const std::vector<Attribute>& rest) {
                              add(first.as<Header>(), rest, listing);
                            });
    if (error != 0) throw Error{"cannot list the interfaces: " + describe_errno(error)};
  };
  dump(RTM_GETLINK, ifinfomsg{}, add_link);
  dump(RTM_GETADDR, ifaddrmsg{}, add_address);
  for (const auto& [vlan, port] : listing.port_of_vlan) {
    const auto found = listing.by_index.find(port);
    if (found != listing.by_index.end()) listing.by_index[vlan].port = found->second.name;
  }
  std::vector<Interface> links;
  links.reserve(listing.by_index.size());
  for (auto& [index, link] : listing.by_index) links.push_back(std::move(link));
  return links;
}

const Interface* find_link(Links links, unsigned index) noexcept {
  const auto found = std::ranges::find(links, index, &Interface::index);
  return found != links.end() ? &*found : nullptr;
}

const Interface& port_of(Links links, const Interface& link) noexcept {
  const auto found = std::ranges::find(links, link.port, &Interface::name);
  return found != links.end() ? *found : link;
}

bool is_on_a_bus(const Interface& link) { return !read_link(device_folder(link)).empty(); }

std::optional<std::uint64_t> numa_node_of(const Interface& link) {
  return read_number(device_folder(link) + "/numa_node");
}

}  // namespace roceway::netlink
