#include "cli/info/host_report.h"

#include <algorithm>

#include "cli/common/lldp.h"
#include "fabric/ethtool.h"

namespace roceway::cli {
namespace {

using device::RoceVersion;
using fabric::Rail;
using fabric::Survey;
using netlink::Interface;

AddressReport report_on_address(const Survey& survey, const Interface& link,
                                const Interface::Address& address) {
  AddressReport report{address.ip, address.prefix, {}, {}};
  const Rail* const rail = survey.rail_at(link, address.ip);
  if (rail == nullptr) {
    report.why_unused = survey.why_unused(link, &address.ip);
  } else if (rail->nic == 0) {
    report.gids.push_back({std::nullopt, RoceVersion::kV2});
  } else {
    for (const device::Gid& gid : survey.port_of(*rail).gids) {
      if (gid.address == address.ip) report.gids.push_back({gid.index, gid.version});
    }
  }
  return report;
}

LinkReport report_on_link(const Survey& survey, const Interface& link,
                          const fabric::SwitchPorts& switches) {
  LinkReport report;
  report.link = link;
  const std::span<const Rail> rails = survey.rails();
  const auto best =
      std::ranges::find(rails, &link, [&survey](const Rail& rail) { return survey.link_of(rail); });
  if (best == rails.end()) {
    report.why_unused = survey.why_unused(link);
  } else {
    report.roce_mtu = best->mtu;
    if (best->nic != 0) report.device = survey.port_of(*best).name();
    if (best->nic != 0 && !best->versions.v2) report.version = RoceVersion::kV1;
  }
  report.megabits = fabric::speed_of(survey.links(), link);
  report.numa_node = netlink::numa_node_of(link);
  for (const Interface::Address& address : link.addresses) {
    report.addresses.push_back(report_on_address(survey, link, address));
  }
  report.dcb = netlink::read_dcb(link.port);
  if (const auto found = switches.find(link.port); found != switches.end()) {
    report.switch_port = found->second;
    report.switch_mismatches = found->second.mismatches(link, report.dcb ? report.dcb->pfc : 0);
  }
  return report;
}

}  // namespace

HostReport report_on_host(const Survey& survey, unsigned hosts) {
  HostReport report{survey, {}, hosts, survey.limits(hosts)};
  const fabric::SwitchPorts switches = ask_lldpd();
  for (const Interface& link : survey.links())
    report.links.push_back(report_on_link(survey, link, switches));
  return report;
}

const char* version_name(RoceVersion version) noexcept {
  return version == RoceVersion::kV2 ? "v2" : "v1";
}

std::string gid_text(const IpAddress& address) {
  return (address.is_v4() ? "::ffff:" : "") + address.text();
}

}  // namespace roceway::cli
