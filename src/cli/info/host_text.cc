// The host's part of `roceway info`, as text.
#include "base/text.h"
#include "cli/info/host_report.h"

namespace roceway::cli {
namespace {

using std::to_string;

std::string line(const std::string& label, const std::string& text) {
  return "    " + label + std::string(10 - label.size(), ' ') + printable(text) + '\n';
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

std::string describe_dcb(const std::optional<netlink::Dcb>& dcb, unsigned dscp) {
  if (!dcb) return line("DCB", "none in its driver");
  const auto priority = dcb->priority(dscp);
  std::string own = "Roceway's DSCP " + to_string(dscp);
  own += !priority ? " decides no priority"
                   : " has priority " + to_string(*priority) +
                         (dcb->pauses(dscp) ? ", which pauses" : ", which does not pause");
  return line("PFC", "on " + netlink::describe_priorities(dcb->pfc)) +
         line("trust", (dcb->trust.empty() ? "nothing" : listed(dcb->trust)) +
                           (dcb->trust_is_inferred ? " (inferred from the map)" : "")) +
         line("DSCP map", describe_map(dcb->priority_of_dscp) + "; " + own);
}

std::string describe_switch(const LinkReport& report) {
  if (!report.switch_port) return "";
  const fabric::SwitchPort& port = *report.switch_port;
  std::string about = port.name;
  if (port.largest_frame) about += ", frames of up to " + to_string(*port.largest_frame) + " bytes";
  if (port.pfc) about += ", PFC on " + netlink::describe_priorities(*port.pfc);
  std::string text = line("switch", about);
  for (const std::string& mismatch : report.switch_mismatches) text += line("MISMATCH", mismatch);
  return text;
}

std::string describe_gids(const AddressReport& address) {
  std::vector<std::string> entries;
  entries.reserve(address.gids.size());
  for (const auto& [index, version] : address.gids) {
    entries.push_back(std::string{"RoCE "} + version_name(version) +
                      (index ? " at index " + to_string(*index) : ""));
  }
  return "GID " + gid_text(address.ip) + ", " + listed(entries);
}

std::string describe_addresses(const LinkReport& report) {
  std::string text;
  for (const AddressReport& address : report.addresses) {
    std::string about = address.ip.text() + '/' + to_string(address.prefix);
    if (address.why_unused.empty()) {
      about += ", " + describe_gids(address);
    } else if (report.used()) {
      about += ", not used: " + address.why_unused;
    }
    text += line("address", about);
  }
  return text;
}

std::string describe_speed(std::optional<std::uint32_t> megabits) {
  return megabits ? fixed(*megabits / 1000.0, *megabits % 1000 == 0 ? 0 : 2) + " Gb/s" : "unknown";
}

std::string describe_link(const LinkReport& report, unsigned dscp) {
  const netlink::Interface& link = report.link;
  const std::string name = "  " + printable(link.name);
  if (!report.used()) {
    return name + ": not used, as " + report.why_unused + '\n' + describe_addresses(report);
  }
  return name + ": used\n" +
         line("provider", report.provider() + (report.device.empty() ? "" : ", " + report.device) +
                              ", RoCE " + version_name(report.version)) +
         describe_addresses(report) +
         line("MTU", to_string(link.mtu) + ", for RoCE " + to_string(report.roce_mtu)) +
         line("VLAN", link.vlan ? to_string(*link.vlan) + " on " + link.port : "none") +
         line("speed", describe_speed(report.megabits)) +
         line("NUMA node", report.numa_node ? to_string(*report.numa_node) : "none") +
         describe_dcb(report.dcb, dscp) + describe_switch(report);
}

std::string describe_cache(const fabric::OpenNic& nic) {
  return line("cache", nic.cache
                           ? "registrations are kept while userfaultfd watches their pages"
                           : "none, so each transfer registers its buffer, as " + nic.why_uncached);
}

std::string describe_devices(const fabric::Survey& survey) {
  std::string text = survey.ports().empty() ? "  none, so the engine carries all traffic\n" : "";
  for (const device::NicPort& port : survey.ports()) {
    text += "  " +
            printable(port.name() + (port.problem.empty() ? ": used by the ranks nearest to it"
                                                          : ": not used, as " + port.problem)) +
            '\n';
    if (const fabric::OpenNic* const nic = survey.nic_of(port)) text += describe_cache(*nic);
    for (const device::Gid& gid : port.gids) {
      text += line("GID " + to_string(gid.index),
                   gid_text(gid.address) + ", RoCE " + version_name(gid.version) + ", " +
                       (gid.interface.empty() ? "in another network namespace" : gid.interface));
    }
  }
  return text;
}

std::string describe_limits(const std::vector<fabric::Limit>& limits) {
  std::string text;
  for (const fabric::Limit& limit : limits) {
    text += "  " + limit.name + (limit.hurts ? ": TOO LOW, " : ": ok, ") + limit.state + '\n';
    if (limit.hurts) text += line("harm", limit.harm) + line("remedy", limit.remedy);
  }
  return text;
}

}  // namespace

std::string host_as_text(const HostReport& report) {
  const fabric::TrafficClass& chosen = report.survey.traffic_class();
  std::string text = "\nRails of " + printable(host_name()) + '\n';
  for (const LinkReport& link : report.links) text += describe_link(link, chosen.dscp());
  text += "\nTraffic class\n  " + to_string(chosen.value) + " (DSCP " + to_string(chosen.dscp()) +
          "), as " + printable(chosen.reason) + '\n';
  text += "\nRDMA devices\n" + describe_devices(report.survey);
  return text + "\nLimits, for a job on " + counted(report.hosts, "host") + '\n' +
         describe_limits(report.limits);
}

}  // namespace roceway::cli
