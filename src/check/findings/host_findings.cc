#include "check/findings/host_findings.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "netlink/dcb.h"

namespace roceway::check {
namespace {

using Names = std::vector<std::string>;
// The hosts that have each value of a property.
using HostsByValue = std::map<std::string, Names>;

void add_host(Names& hosts, const std::string& host) {
  if (hosts.empty() || hosts.back() != host) hosts.push_back(host);
}

// Adds `finding` if there are several groups. The hosts outside the largest group are the ones to
// look at.
void add_disagreement(const HostsByValue& groups, Finding finding, std::vector<Finding>& findings) {
  if (groups.size() < 2) return;
  std::size_t largest = 0;
  for (const auto& [value, hosts] : groups) largest = std::max(largest, hosts.size());
  const auto leaders = std::count_if(groups.begin(), groups.end(), [largest](const auto& c) {
    return c.second.size() == largest;
  });
  const char* separator = ": ";
  for (const auto& [value, hosts] : groups) {
    finding.text += std::exchange(separator, "; ") + value + " on " + listed(hosts);
    if (hosts.size() < largest || leaders > 1) {
      finding.hosts.insert(finding.hosts.end(), hosts.begin(), hosts.end());
    }
  }
  findings.push_back(std::move(finding));
}

void compare_settings(const Fabric& fabric, const std::string& rail,
                      std::vector<Finding>& findings) {
  std::set<std::pair<std::uint32_t, std::uint16_t>> ends;
  for (const Measurement& measurement : fabric.measurements) {
    const Path& path = measurement.path;
    if (fabric.rail_name(path) == rail && measurement.udp) ends.emplace(path.from, path.from_rail);
  }
  HostsByValue pfc;
  HostsByValue priorities;
  HostsByValue mtus;
  Names unpaused;
  bool pauses = false;
  for (const auto& [host, index] : ends) {
    const std::string& name = fabric.hosts[host].name;
    const RailInfo& info = fabric.hosts[host].rails[index];
    pauses |= info.pfc != 0;
    if (info.misses_pause) add_host(unpaused, name);
    add_host(pfc[netlink::describe_priorities(info.pfc)], name);
    add_host(priorities[info.priority == kNone ? "not by its DSCP"
                                               : "priority " + std::to_string(info.priority)],
             name);
    add_host(mtus[std::to_string(info.mtu)], name);
  }
  const char* const same_dcb =
      "Give all hosts and the switches the same PFC priorities, trust mode and DSCP map (dcb pfc, "
      "dcb app). A host that ignores pause frames loses packets";
  add_disagreement(pfc, {"pfc", true, rail, {}, "Hosts disagree on PFC. It pauses", same_dcb},
                   findings);
  if (pauses && pfc.size() == 1) {
    add_disagreement(priorities,
                     {"pfc",
                      true,
                      rail,
                      {},
                      "Hosts disagree on the PFC priority of Roceway's traffic",
                      same_dcb},
                     findings);
  }
  if (!unpaused.empty() && pfc.size() == 1 && priorities.size() == 1) {
    findings.push_back(
        {"lossless", false, rail, unpaused,
         "Roceway's traffic misses the lossless queue on " + listed(unpaused) + ". PFC pauses " +
             pfc.begin()->first + ", and not that of Roceway",
         "Leave ROCEWAY_TRAFFIC_CLASS at auto, and map a DSCP to a priority that pauses (dcb app). "
         "Where the VLAN's priority is trusted, set ROCEWAY_SERVICE_LEVEL"});
  }
  add_disagreement(
      mtus,
      {"mtu_mismatch",
       false,
       rail,
       {},
       "Hosts disagree on the MTU",
       "Give the interfaces one MTU. Until then, each pair uses the smaller of its two"},
      findings);
}

// Finds the hosts that lack a subnet, and whose interface is down that serves this subnet on other
// hosts.
void find_links_down(const Fabric& fabric, std::vector<Finding>& findings) {
  std::set<std::pair<std::string, std::string>> usual_names;
  std::map<std::string, std::set<std::string>> holders;
  for (const HostInfo& host : fabric.hosts) {
    for (const RailInfo& rail : host.rails) {
      if (!rail.doubtful) usual_names.emplace(rail.subnet(), rail.interface);
      holders[rail.subnet()].insert(host.name);
    }
  }
  const Names measured = fabric.rail_names();
  for (const auto& [subnet, interface] : usual_names) {
    // A subnet that only one host has may be private to it, as on a login node.
    const bool is_fault = std::ranges::count(measured, subnet) != 0;
    Names down;
    for (const HostInfo& host : fabric.hosts) {
      const bool is_down =
          std::count(host.links_down.begin(), host.links_down.end(), interface) != 0;
      if (is_down && !holders[subnet].contains(host.name)) down.push_back(host.name);
    }
    if (down.empty()) continue;
    findings.push_back({"link_down", is_fault, subnet, down,
                        interface + " is down on " + listed(down),
                        "Check its cable and its switch port, and that it is set up"});
  }
}

}  // namespace

void diagnose_hosts(const Fabric& fabric, std::vector<Finding>& findings) {
  HostsByValue problems;
  HostsByValue idle_nics;
  HostsByValue idle_settings;
  HostsByValue switches;
  for (const HostInfo& host : fabric.hosts) {
    if (!host.problem.empty()) problems[host.problem].push_back(host.name);
    for (const std::string& problem : host.nic_problems) idle_nics[problem].push_back(host.name);
    for (const std::string& text : host.setting_warnings) idle_settings[text].push_back(host.name);
    for (const std::string& text : host.switch_mismatches) switches[text].push_back(host.name);
  }
  const char* const ask_info = "Run `roceway info` there";
  for (const auto& [problem, hosts] : problems) {
    findings.push_back(
        {"host", true, "", hosts, listed(hosts) + " could not be checked: " + problem, ask_info});
  }
  for (const auto& [problem, hosts] : idle_nics) {
    findings.push_back({"nic", false, "", hosts,
                        "The engine stands in for a NIC on " + listed(hosts) + ". " + problem,
                        ask_info});
  }
  for (const auto& [text, hosts] : idle_settings) {
    findings.push_back(
        {"setting", false, "", hosts, "On " + listed(hosts) + ", " + text, ask_info});
  }
  for (const auto& [text, hosts] : switches) {
    findings.push_back(
        {"switch", false, "", hosts, "On " + listed(hosts) + ", " + text,
         "Set both ends of the cable alike. `roceway info` names the switch and its port"});
  }
  find_links_down(fabric, findings);
  for (const std::string& rail : fabric.rail_names()) compare_settings(fabric, rail, findings);
}

}  // namespace roceway::check
