// The host's part of `roceway info --json`.
#include "cli/info/host_report.h"

namespace roceway::cli {
namespace {

Json priorities_of(std::uint8_t bits) {
  Json priorities = Json::array();
  for (unsigned priority = 0; priority < 8; ++priority) {
    if ((bits >> priority & 1) != 0) priorities.push(priority);
  }
  return priorities;
}

Json dcb_as_json(const netlink::Dcb& dcb, unsigned dscp) {
  Json map = Json::object({});
  for (const auto& [from, to] : dcb.priority_of_dscp) map.set(std::to_string(from), to);
  return Json::object({{"pfc", priorities_of(dcb.pfc)},
                       {"trust", dcb.trust},
                       {"trust_is_inferred", dcb.trust_is_inferred},
                       {"dscp_map", map},
                       {"priority", dcb.priority(dscp)}});
}

Json switch_as_json(const fabric::SwitchPort& port, const std::vector<std::string>& mismatches) {
  return Json::object({{"name", port.name},
                       {"largest_frame", port.largest_frame},
                       {"pfc", port.pfc ? priorities_of(*port.pfc) : Json{}},
                       {"mismatches", mismatches}});
}

Json address_as_json(const AddressReport& address) {
  Json gids = Json::array();
  for (const auto& [index, version] : address.gids) {
    gids.push(Json::object({{"gid", gid_text(address.ip)},
                            {"index", index},
                            {"roce_version", version_name(version)}}));
  }
  return Json::object({{"address", address.ip.text()},
                       {"prefix", address.prefix},
                       {"used", address.why_unused.empty()},
                       {"reason", Json::unless_empty(address.why_unused)},
                       {"gids", gids}});
}

Json link_as_json(const LinkReport& report, unsigned dscp) {
  const auto if_used = [&report](const Json& value) { return report.used() ? value : Json{}; };
  Json addresses = Json::array();
  for (const AddressReport& address : report.addresses) addresses.push(address_as_json(address));
  const Json dcb = report.dcb ? dcb_as_json(*report.dcb, dscp) : Json{};
  const Json switch_port =
      report.switch_port ? switch_as_json(*report.switch_port, report.switch_mismatches) : Json{};
  return Json::object({{"interface", report.link.name},
                       {"used", report.used()},
                       {"reason", Json::unless_empty(report.why_unused)},
                       {"provider", if_used(report.provider())},
                       {"device", Json::unless_empty(report.device)},
                       {"roce_version", if_used(version_name(report.version))},
                       {"vlan", report.link.vlan},
                       {"mtu", report.link.mtu},
                       {"roce_mtu", if_used(report.roce_mtu)},
                       {"megabits_per_second", report.megabits},
                       {"numa_node", report.numa_node},
                       {"addresses", addresses},
                       {"dcb", dcb},
                       {"switch", switch_port}});
}

Json cache_as_json(const fabric::OpenNic& nic) {
  return Json::object({{"monitor", nic.cache ? "userfaultfd" : "none"},
                       {"reason", Json::unless_empty(nic.why_uncached)}});
}

Json device_as_json(const device::NicPort& port, const fabric::OpenNic* nic) {
  Json gids = Json::array();
  for (const device::Gid& gid : port.gids) {
    gids.push(Json::object({{"gid", gid_text(gid.address)},
                            {"index", gid.index},
                            {"roce_version", version_name(gid.version)},
                            {"interface", Json::unless_empty(gid.interface)}}));
  }
  return Json::object({{"device", port.device},
                       {"port", port.port},
                       {"used", port.problem.empty()},
                       {"reason", Json::unless_empty(port.problem)},
                       {"registration_cache", nic != nullptr ? cache_as_json(*nic) : Json{}},
                       {"gids", gids}});
}

Json limit_as_json(const fabric::Limit& limit) {
  return Json::object({{"value", limit.value},
                       {"state", limit.state},
                       {"hurts", limit.hurts},
                       {"harm", limit.harm},
                       {"remedy", limit.remedy}});
}

}  // namespace

void add_host_to_json(const HostReport& report, Json& json) {
  const fabric::TrafficClass& chosen = report.survey.traffic_class();
  Json rails = Json::array();
  for (const LinkReport& link : report.links) rails.push(link_as_json(link, chosen.dscp()));
  Json devices = Json::array();
  for (const device::NicPort& port : report.survey.ports()) {
    devices.push(device_as_json(port, report.survey.nic_of(port)));
  }
  Json limits = Json::object({});
  for (const fabric::Limit& limit : report.limits) limits.set(limit.name, limit_as_json(limit));
  json.set("host", host_name());
  json.set("rails", rails);
  json.set(
      "traffic_class",
      Json::object({{"value", chosen.value}, {"dscp", chosen.dscp()}, {"reason", chosen.reason}}));
  json.set("devices", devices);
  json.set("limits", limits);
}

}  // namespace roceway::cli
