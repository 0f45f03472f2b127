#include "netlink/routing_table.h"

#include <linux/rtnetlink.h>

#include <algorithm>

#include "netlink/query.h"

namespace roceway::netlink {
namespace {

bool names_a_gateway(const std::vector<Attribute>& attributes) noexcept {
  return !find(attributes, RTA_GATEWAY).data.empty() || !find(attributes, RTA_VIA).data.empty();
}

void add_next_hops(const rtmsg& route, const std::vector<Attribute>& attributes,
                   std::vector<NextHop>& hops) {
  const bool v4 = route.rtm_family == AF_INET;
  if (route.rtm_type != RTN_UNICAST || (!v4 && route.rtm_family != AF_INET6)) return;
  NextHop hop{.v4 = v4,
              .has_gateway = names_a_gateway(attributes),
              .is_default = route.rtm_dst_len == 0 && route.rtm_table == RT_TABLE_MAIN,
              .interface = find(attributes, RTA_OIF).as<std::uint32_t>(),
              .mtu = find(find(attributes, RTA_METRICS).nested(), RTAX_MTU).as<std::uint32_t>()};
  if (const Bytes source = find(attributes, RTA_PREFSRC).data; source.size() == (v4 ? 4U : 16U)) {
    hop.source = IpAddress{source};
  }
  if (hop.interface != 0) hops.push_back(hop);
  for (Bytes rest = find(attributes, RTA_MULTIPATH).data; rest.size() >= sizeof(rtnexthop);) {
    const auto member = Attribute{0, rest}.as<rtnexthop>();
    if (member.rtnh_len < sizeof member || member.rtnh_len > rest.size()) return;
    hop.interface = static_cast<unsigned>(member.rtnh_ifindex);
    hop.has_gateway =
        names_a_gateway(Attribute{0, rest.first(member.rtnh_len).subspan(sizeof member)}.nested());
    hops.push_back(hop);
    rest = rest.subspan(member.rtnh_len);
  }
}

}  // namespace

std::vector<NextHop> list_next_hops() {
  std::vector<NextHop> hops;
  query({RTM_GETROUTE, bytes_of(rtmsg{})},
        [&hops](const Attribute& header, const std::vector<Attribute>& rest) {
          add_next_hops(header.as<rtmsg>(), rest, hops);
        });
  return hops;
}

std::optional<unsigned> outgoing_interface(const IpAddress& source, const IpAddress& remote) {
  if (source.is_v4() != remote.is_v4()) return std::nullopt;
  rtmsg route{};
  route.rtm_family = remote.is_v4() ? AF_INET : AF_INET6;
  route.rtm_dst_len = route.rtm_src_len = static_cast<std::uint8_t>(8 * remote.bytes().size());
  const Attribute from{RTA_SRC, source.bytes()};
  const Attribute to{RTA_DST, remote.bytes()};
  std::optional<unsigned> interface;
  query({RTM_GETROUTE, bytes_of(route), {from, to}},
        [&interface](const Attribute& /*header*/, const std::vector<Attribute>& rest) {
          const Attribute index = find(rest, RTA_OIF);
          if (!index.data.empty()) interface = index.as<std::uint32_t>();
        });
  return interface;
}

std::vector<NextHop> next_hops_from(const IpAddress& address, std::span<const NextHop> all) {
  std::vector<NextHop> hops;
  std::ranges::copy_if(all, std::back_inserter(hops),
                       [&](const NextHop& hop) { return hop.source == address; });
  if (!hops.empty()) return hops;
  std::ranges::copy_if(all, std::back_inserter(hops), [&](const NextHop& hop) {
    return hop.has_gateway && hop.v4 == address.is_v4();
  });
  return hops;
}

}  // namespace roceway::netlink
