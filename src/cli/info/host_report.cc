#include "cli/info/host_report.h"

#include <algorithm>

#include "base/text.h"
#include "cli/common/lldp.h"
#include "fabric/netlink/dcb.h"
#include "fabric/survey/host_survey.h"

namespace roceway::cli {
namespace {

using fabric::Interface;
using fabric::Rail;
using fabric::Survey;
using std::to_string;

std::string line(const std::string& label, const std::string& text) {
  return "    " + label + std::string(10 - label.size(), ' ') + printable(text) + '\n';
}

const char* version_name(device::RoceVersion version) {
  return version == device::RoceVersion::kV2 ? "v2" : "v1";
}

// "0-7 to 0, 26 to 3".
std::string describe_map(const std::map<unsigned, unsigned>& map) {
  std::string text;
  for (auto first = map.begin(); first != map.end(); ++first) {
    text += (text.empty() ? "" : ", ") + to_string(first->first);
    const unsigned start = first->first;
    for (auto next = std::next(first);
         next != map.end() && next->first == first->first + 1 && next->second == first->second;) {
      first = next++;
    }
    if (first->first != start) text += '-' + to_string(first->first);
    text += " to " + to_string(first->second);
  }
  return text.empty() ? "empty" : text;
}

Json priorities_of(std::uint8_t bits) {
  Json priorities = Json::array();
  for (unsigned priority = 0; priority < 8; ++priority) {
    if ((bits >> priority & 1) != 0) priorities.push(priority);
  }
  return priorities;
}

std::string describe_switch(const Interface& link, const fabric::SwitchPorts& switches,
                            std::uint8_t own_pfc, Json& json) {
  json.set("switch", {});
  const auto found = switches.find(link.port);
  if (found == switches.end()) return "";
  const fabric::SwitchPort& port = found->second;
  const std::vector<std::string> mismatches = port.mismatches(link, own_pfc);
  json.set("switch", Json::object({{"name", port.name},
                                   {"largest_frame", port.largest_frame},
                                   {"pfc", port.pfc ? priorities_of(*port.pfc) : Json{}},
                                   {"mismatches", mismatches}}));
  std::string text =
      line("switch", port.name +
                         (port.largest_frame
                              ? ", frames of up to " + to_string(*port.largest_frame) + " bytes"
                              : "") +
                         (port.pfc ? ", PFC on " + fabric::describe_priorities(*port.pfc) : ""));
  for (const std::string& mismatch : mismatches) text += line("MISMATCH", mismatch);
  return text;
}

std::string describe_dcb(const std::optional<fabric::Dcb>& dcb, unsigned dscp, Json& json) {
  json.set("dcb", {});
  if (!dcb) return line("DCB", "none in its driver");
  Json map = Json::object({});
  for (const auto& [from, to] : dcb->priority_of_dscp) map.set(to_string(from), to);
  const auto priority = dcb->priority(dscp);
  json.set("dcb", Json::object({{"pfc", priorities_of(dcb->pfc)},
                                {"trust", dcb->trust},
                                {"trust_is_inferred", dcb->trust_is_inferred},
                                {"dscp_map", map},
                                {"priority", priority}}));
  std::string own = "Roceway's DSCP " + to_string(dscp);
  own += !priority ? " decides no priority"
                   : " has priority " + to_string(*priority) +
                         (dcb->pauses(dscp) ? ", which pauses" : ", which does not pause");
  return line("PFC", "on " + fabric::describe_priorities(dcb->pfc)) +
         line("trust", (dcb->trust.empty() ? "nothing" : listed(dcb->trust)) +
                           (dcb->trust_is_inferred ? " (inferred from the map)" : "")) +
         line("DSCP map", describe_map(dcb->priority_of_dscp) + "; " + own);
}

// The engine has no table: its GID is the address.
std::string describe_gids(const Survey& survey, const Rail& rail, Json& gids) {
  const std::string value = (rail.address.is_v4() ? "::ffff:" : "") + rail.address.text();
  std::vector<std::string> entries;
  const auto add = [&](std::optional<unsigned> index, const std::string& version) {
    gids.push(Json::object({{"gid", value}, {"index", index}, {"roce_version", version}}));
    entries.push_back("RoCE " + version + (index ? " at index " + to_string(*index) : ""));
  };
  if (rail.nic == 0) add(std::nullopt, "v2");
  for (const device::Gid& gid :
       rail.nic != 0 ? survey.port_of(rail).gids : std::vector<device::Gid>{}) {
    if (gid.address == rail.address) add(gid.index, version_name(gid.version));
  }
  return ", GID " + value + ", " + listed(entries);
}

std::string describe_addresses(const Survey& survey, const Interface& link, bool used, Json& json) {
  std::string text;
  Json addresses = Json::array();
  for (const auto& [ip, prefix, label] : link.addresses) {
    const Rail* const rail = survey.rail_at(link, ip);
    const std::string reason = rail == nullptr ? survey.why_unused(link, &ip) : "";
    Json gids = Json::array();
    const std::string more = rail != nullptr ? describe_gids(survey, *rail, gids)
                             : used          ? ", not used: " + reason
                                             : "";
    text += line("address", ip.text() + '/' + to_string(prefix) + more);
    addresses.push(Json::object({{"address", ip.text()},
                                 {"prefix", prefix},
                                 {"used", rail != nullptr},
                                 {"reason", Json::unless_empty(reason)},
                                 {"gids", gids}}));
  }
  json.set("addresses", addresses);
  return text;
}

std::string describe_rail(const Survey& survey, const Interface& link,
                          const fabric::SwitchPorts& switches, Json& rails) {
  const auto all = survey.rails();
  const auto best = std::find_if(all.begin(), all.end(),
                                 [&](const Rail& rail) { return survey.link_of(rail) == &link; });
  const bool used = best != all.end();
  const auto megabits = fabric::speed_of(survey.links(), link);
  const auto numa_node = fabric::numa_node_of(link);
  const std::string reason = used ? "" : survey.why_unused(link);
  const std::string device = used && best->nic != 0 ? survey.port_of(*best).name() : "";
  const char* const provider = device.empty() ? "engine" : "verbs";
  const char* const version = device.empty() || best->versions.v2 ? "v2" : "v1";
  Json json = Json::object({{"interface", link.name},
                            {"used", used},
                            {"reason", Json::unless_empty(reason)},
                            {"provider", used ? provider : Json{}},
                            {"device", Json::unless_empty(device)},
                            {"roce_version", used ? version : Json{}},
                            {"vlan", link.vlan},
                            {"mtu", link.mtu},
                            {"roce_mtu", used ? best->mtu : Json{}},
                            {"megabits_per_second", megabits},
                            {"numa_node", numa_node}});
  std::string text =
      "  " + printable(link.name) + (used ? ": used\n" : ": not used, as " + reason + '\n');
  const std::string addresses = describe_addresses(survey, link, used, json);
  const auto dcb = fabric::read_dcb(link.port);
  std::string queues = describe_dcb(dcb, survey.traffic_class().dscp(), json);
  queues += describe_switch(link, switches, dcb ? dcb->pfc : 0, json);
  rails.push(json);
  if (!used) return text + addresses;
  const auto gigabits = static_cast<double>(megabits.value_or(0)) / 1000;
  return text +
         line("provider", provider + (device.empty() ? "" : ", " + device) + ", RoCE " + version) +
         addresses + line("MTU", to_string(link.mtu) + ", for RoCE " + to_string(best->mtu)) +
         line("VLAN", link.vlan ? to_string(*link.vlan) + " on " + link.port : "none") +
         line("speed",
              megabits ? fixed(gigabits, *megabits % 1000 == 0 ? 0 : 2) + " Gb/s" : "unknown") +
         line("NUMA node", numa_node ? to_string(*numa_node) : "none") + queues;
}

std::string describe_cache(const fabric::OpenNic& nic, Json& json) {
  json = Json::object({{"monitor", nic.cache ? "userfaultfd" : "none"},
                       {"reason", Json::unless_empty(nic.why_uncached)}});
  return line("cache", nic.cache
                           ? "registrations are kept while userfaultfd watches their pages"
                           : "none, so each transfer registers its buffer, as " + nic.why_uncached);
}

std::string describe_devices(const Survey& survey, Json& json) {
  std::string text = survey.ports().empty() ? "  none, so the engine carries all traffic\n" : "";
  Json devices = Json::array();
  for (const device::NicPort& port : survey.ports()) {
    text += "  " +
            printable(port.name() + (port.problem.empty() ? ": used by the ranks nearest to it"
                                                          : ": not used, as " + port.problem)) +
            '\n';
    Json cache;
    if (const fabric::OpenNic* const nic = survey.nic_of(port)) text += describe_cache(*nic, cache);
    Json gids = Json::array();
    for (const device::Gid& gid : port.gids) {
      const std::string value = (gid.address.is_v4() ? "::ffff:" : "") + gid.address.text();
      text += line("GID " + to_string(gid.index),
                   value + ", RoCE " + version_name(gid.version) + ", " +
                       (gid.interface.empty() ? "in another network namespace" : gid.interface));
      gids.push(Json::object({{"gid", value},
                              {"index", gid.index},
                              {"roce_version", version_name(gid.version)},
                              {"interface", Json::unless_empty(gid.interface)}}));
    }
    devices.push(Json::object({{"device", port.device},
                               {"port", port.port},
                               {"used", port.problem.empty()},
                               {"reason", Json::unless_empty(port.problem)},
                               {"registration_cache", cache},
                               {"gids", gids}}));
  }
  json.set("devices", devices);
  return text;
}

std::string describe_limits(const Survey& survey, unsigned hosts, Json& json) {
  std::string text;
  Json limits = Json::object({});
  for (const fabric::Limit& limit : survey.limits(hosts)) {
    text += "  " + limit.name + (limit.hurts ? ": TOO LOW, " : ": ok, ") + limit.state + '\n';
    if (limit.hurts) text += line("harm", limit.harm) + line("remedy", limit.remedy);
    limits.set(limit.name, Json::object({{"value", limit.value},
                                         {"state", limit.state},
                                         {"hurts", limit.hurts},
                                         {"harm", limit.harm},
                                         {"remedy", limit.remedy}}));
  }
  json.set("limits", limits);
  return text;
}

}  // namespace

std::string describe_host(const Survey& survey, unsigned hosts, Json& json) {
  json.set("host", host_name());
  std::string text = "\nRails of " + printable(host_name()) + '\n';
  Json rails = Json::array();
  const fabric::SwitchPorts switches = ask_lldpd();
  for (const Interface& link : survey.links()) {
    text += describe_rail(survey, link, switches, rails);
  }
  json.set("rails", rails);
  const fabric::TrafficClass& chosen = survey.traffic_class();
  json.set(
      "traffic_class",
      Json::object({{"value", chosen.value}, {"dscp", chosen.dscp()}, {"reason", chosen.reason}}));
  text += "\nTraffic class\n  " + to_string(chosen.value) + " (DSCP " + to_string(chosen.dscp()) +
          "), as " + printable(chosen.reason) + '\n';
  text += "\nRDMA devices\n" + describe_devices(survey, json);
  return text + "\nLimits, for a job on " + counted(hosts, "host") + '\n' +
         describe_limits(survey, hosts, json);
}

}  // namespace roceway::cli
