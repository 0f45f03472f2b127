#include "netlink/dcb.h"

#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <string_view>

#include "base/os/files.h"
#include "base/text.h"
#include "netlink/query.h"

namespace roceway::netlink {
namespace {

// Headers older than Linux 6.2 have no names for these two values.
constexpr std::uint16_t kTrustTable = DCB_ATTR_DCB_BUFFER + 1;
constexpr std::uint8_t kPcpSelector = 255;

Dcb parse(const std::vector<Attribute>& ieee) {
  Dcb dcb;
  dcb.pfc = find(ieee, DCB_ATTR_IEEE_PFC).as<ieee_pfc>().pfc_en;
  for (const Attribute& entry : find(ieee, DCB_ATTR_IEEE_APP_TABLE).nested()) {
    const auto rule = entry.as<dcb_app>();
    if (rule.selector != IEEE_8021QAZ_APP_SEL_DSCP) continue;
    // Of several rules for one DSCP, the kernel's helpers for drivers take the highest.
    unsigned& priority = dcb.priority_of_dscp[rule.protocol];
    priority = std::max<unsigned>(priority, rule.priority);
  }
  const Attribute trust = find(ieee, kTrustTable);
  dcb.trust_is_inferred = trust.type != kTrustTable;
  for (const Attribute& entry : trust.nested()) {
    const auto selector = entry.as<std::uint8_t>();
    if (selector == IEEE_8021QAZ_APP_SEL_DSCP) dcb.trust.emplace_back("dscp");
    if (selector == kPcpSelector) dcb.trust.emplace_back("pcp");
  }
  return dcb;
}

}  // namespace

std::optional<unsigned> Dcb::priority(unsigned dscp) const {
  const auto rule = priority_of_dscp.find(dscp);
  const bool trusted = std::count(trust.begin(), trust.end(), "dscp") != 0;
  return trusted && rule != priority_of_dscp.end() ? std::optional{rule->second} : std::nullopt;
}

std::optional<Dcb> read_dcb(const std::string& interface) {
  std::optional<Dcb> dcb;
  const dcbmsg header{.dcb_family = AF_UNSPEC, .cmd = DCB_CMD_IEEE_GET, .dcb_pad = 0};
  const Attribute name{DCB_ATTR_IFNAME,
                       std::as_bytes(std::span{interface.c_str(), interface.size() + 1})};
  query({RTM_GETDCB, bytes_of(header), {name}},
        [&dcb](const Attribute& /*header*/, const std::vector<Attribute>& rest) {
          dcb = parse(find(rest, DCB_ATTR_IEEE).nested());
        });
  if (!dcb) {
    constexpr std::string_view kLower = "lower_";
    for (const std::string& entry : list_folder("/sys/class/net/" + interface)) {
      if (entry.starts_with(kLower)) return read_dcb(entry.substr(kLower.size()));
    }
  }
  if (!dcb || !dcb->trust_is_inferred) return dcb;
  // Some builds of mlx5 state the trust mode in sysfs. Other drivers trust the DSCP while the map
  // has an entry.
  const std::string stated = read_line("/sys/class/net/" + interface + "/qos/trust");
  dcb->trust_is_inferred = stated != "dscp" && stated != "pcp";
  const char* const inferred = dcb->priority_of_dscp.empty() ? "pcp" : "dscp";
  dcb->trust = {dcb->trust_is_inferred ? inferred : stated};
  return dcb;
}

std::string describe_priorities(std::uint8_t bits) {
  std::vector<std::string> numbers;
  for (unsigned priority = 0; priority < 8; ++priority) {
    if ((bits >> priority & 1) != 0) numbers.push_back(std::to_string(priority));
  }
  if (numbers.empty()) return "no priority";
  return (numbers.size() == 1 ? "priority " : "priorities ") + listed(numbers);
}

}  // namespace roceway::netlink
