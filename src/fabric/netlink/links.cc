#include "fabric/netlink/links.h"

#include <linux/rtnetlink.h>
#include <net/if.h>

#include <map>

#include "base/error.h"
#include "base/os/files.h"
#include "fabric/netlink/netlink.h"

namespace roceway::fabric {
namespace {

using netlink::Attribute;
using netlink::find;

Interface read_link_message(const ifinfomsg& header, const std::vector<Attribute>& attributes) {
  Interface link;
  link.name = link.port = find(attributes, IFLA_IFNAME).text();
  link.loopback = (header.ifi_flags & IFF_LOOPBACK) != 0;
  link.enabled = (header.ifi_flags & IFF_UP) != 0;
  link.running = link.enabled && (header.ifi_flags & IFF_RUNNING) != 0;
  link.mtu = find(attributes, IFLA_MTU).as<std::uint32_t>();
  const auto kind = find(attributes, IFLA_LINKINFO).nested();
  if (find(kind, IFLA_INFO_KIND).text() == "vlan") {
    link.vlan = find(find(kind, IFLA_INFO_DATA).nested(), IFLA_VLAN_ID).as<std::uint16_t>();
    std::array<char, IF_NAMESIZE> lower{};
    if (find(attributes, IFLA_LINK_NETNSID).data.empty() &&
        if_indextoname(find(attributes, IFLA_LINK).as<std::uint32_t>(), lower.data()) != nullptr) {
      link.port = lower.data();
    }
  }
  const std::string folder = "/sys/class/net/" + link.port;
  link.on_a_bus = !read_link(folder + "/device").empty();
  link.megabits = read_number(folder + "/speed");
  link.numa_node = read_number(folder + "/device/numa_node");
  const auto counts = find(attributes, IFLA_STATS64).as<rtnl_link_stats64>();
  link.rx_dropped = counts.rx_dropped;
  link.rx_missed = counts.rx_missed_errors;
  link.rx_errors = counts.rx_errors;
  link.tx_dropped = counts.tx_dropped;
  return link;
}

// A dump is cut short, with EINTR, when an interface comes or goes meanwhile.
int read_links(std::map<std::uint32_t, Interface>& links) {
  const int error =
      netlink::query({RTM_GETLINK, netlink::bytes_of(ifinfomsg{})},
                     [&links](const Attribute& header, const std::vector<Attribute>& rest) {
                       const auto about = header.as<ifinfomsg>();
                       links[about.ifi_index] = read_link_message(about, rest);
                     });
  if (error != 0) return error;
  return netlink::query({RTM_GETADDR, netlink::bytes_of(ifaddrmsg{})},
                        [&links](const Attribute& header, const std::vector<Attribute>& rest) {
                          const auto about = header.as<ifaddrmsg>();
                          const auto link = links.find(about.ifa_index);
                          // On a point-to-point link IFA_ADDRESS is the other end's.
                          Bytes raw = find(rest, IFA_LOCAL).data;
                          if (raw.empty()) raw = find(rest, IFA_ADDRESS).data;
                          if (link == links.end() || (raw.size() != 4 && raw.size() != 16)) return;
                          link->second.addresses.push_back({IpAddress{raw}, about.ifa_prefixlen});
                        });
}

}  // namespace

std::vector<Interface> list_links() {
  std::map<std::uint32_t, Interface> by_index;
  int error = EINTR;
  for (int attempt = 0; attempt < 20 && error == EINTR; ++attempt) {
    by_index.clear();
    error = read_links(by_index);
  }
  if (error != 0)
    throw Error{"cannot list the interfaces through netlink: " + describe_errno(error)};
  std::vector<Interface> links;
  links.reserve(by_index.size());
  for (auto& [index, link] : by_index) links.push_back(std::move(link));
  return links;
}

}  // namespace roceway::fabric
