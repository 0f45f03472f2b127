#include "cli/check/report.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "check/schedule.h"
#include "cli/common/json.h"

namespace roceway::cli {
namespace {

using check::Fabric;
using check::Finding;
using check::Measurement;
using check::Report;

constexpr std::size_t kMostRows = 100;

const char* provider_of(const Fabric& fabric, const Measurement& one) {
  return fabric.uses_nics(one.path) ? "verbs" : "engine";
}

std::string microseconds(double seconds) { return fixed(seconds * 1e6, 1); }
std::string megabytes(double bytes) { return fixed(bytes / 1e6, bytes < 1e7 ? 1 : 0); }
std::string percentage(double share) { return share == 0 ? "0" : fixed(100 * share, 2); }

// A row for each path, or only for the slowest if there are many.
std::string path_table(const Fabric& fabric) {
  std::vector<Measurement> shown = fabric.measurements;
  if (shown.size() > kMostRows) {
    std::stable_sort(shown.begin(), shown.end(),
                     [](const auto& a, const auto& b) { return a.bandwidth < b.bandwidth; });
    shown.resize(kMostRows / 5);
  }
  Table table{
      {"from", "to", "interface", "rail", "provider", ">latency µs", ">MB/s", ">MTU", ">loss %"}};
  for (const Measurement& one : shown) {
    table.add({fabric.hosts[one.path.from].name, fabric.hosts[one.path.to].name,
               fabric.source(one.path).interface, fabric.rail_name(one.path),
               provider_of(fabric, one), one.carried() ? microseconds(one.latency) : "-",
               one.carried() ? megabytes(one.bandwidth) : "-",
               one.mtu != 0 ? std::to_string(one.mtu) : "-",
               one.udp ? percentage(one.loss()) : "100"});
  }
  const bool all = shown.size() == fabric.measurements.size();
  return (all ? "\nPaths\n" : "\nThe slowest paths (--json has all)\n") + table.text();
}

std::string rail_table(const Fabric& fabric) {
  Table table{{"rail", ">paths", ">working", ">latency µs", ">worst", ">MB/s", ">worst",
               ">least MTU", ">worst loss %"}};
  std::map<std::string, std::vector<const Measurement*>> rails;
  for (const Measurement& one : fabric.measurements)
    rails[fabric.rail_name(one.path)].push_back(&one);
  for (const auto& [rail, paths] : rails) {
    std::vector<double> latencies;
    std::vector<double> bandwidths;
    std::uint32_t mtu = ~0U;
    double loss = 0;
    for (const Measurement* const one : paths) {
      if (!one->carried()) continue;
      latencies.push_back(one->latency);
      bandwidths.push_back(one->bandwidth);
      mtu = std::min(mtu, one->mtu);
      loss = std::max(loss, one->loss());
    }
    std::sort(latencies.begin(), latencies.end());
    std::sort(bandwidths.begin(), bandwidths.end());
    const std::size_t count = latencies.size();
    std::vector<std::string> row{rail, std::to_string(paths.size()), std::to_string(count)};
    if (count != 0) {
      row.insert(row.end(), {microseconds(latencies[count / 2]), microseconds(latencies.back()),
                             megabytes(bandwidths[count / 2]), megabytes(bandwidths.front()),
                             std::to_string(mtu), percentage(loss)});
    }
    table.add(std::move(row));
  }
  return "\nRails, with the median path and the worst\n" + table.text();
}

Json path_as_json(const Fabric& fabric, const Measurement& one) {
  const auto when = [](bool known, const Json& value) { return known ? value : Json{}; };
  const check::Path& path = one.path;
  return Json::object({{"from", fabric.hosts[path.from].name},
                       {"to", fabric.hosts[path.to].name},
                       {"rail", fabric.rail_name(path)},
                       {"from_interface", fabric.source(path).interface},
                       {"to_interface", fabric.target(path).interface},
                       {"from_address", fabric.source(path).address.text()},
                       {"to_address", fabric.target(path).address.text()},
                       {"provider", provider_of(fabric, one)},
                       {"udp", one.udp},
                       {"tcp", one.tcp},
                       {"roce", one.carried()},
                       {"latency_seconds", when(one.carried(), one.latency)},
                       {"bytes_per_second", when(one.carried(), one.bandwidth)},
                       {"mtu", when(one.udp, one.mtu)},
                       {"probes", one.probes},
                       {"lost", one.lost},
                       {"flows", one.flows.tried},
                       {"flows_lost", one.flows.lost},
                       {"dscp_sent", when(one.udp, one.dscp_sent)},
                       {"dscp_arrived", when(one.udp, one.dscp_arrived)}});
}

}  // namespace

std::string describe_extent(const Report& report) {
  const Fabric& fabric = report.fabric;
  const bool is_sample =
      report.rounds < check::rounds_for(static_cast<std::uint32_t>(fabric.hosts.size()));
  return counted(fabric.hosts.size(), "host") + ", " + counted(fabric.rail_names().size(), "rail") +
         ", " + counted(fabric.measurements.size(), "path") + ", " +
         counted(report.rounds, "round") +
         (is_sample ? " as a sample (--rounds all measures every pair), " : ", ") +
         fixed(in_seconds(report.time), 1) + " s";
}

std::string describe_verdict(const Report& report) {
  const auto faults = static_cast<std::size_t>(std::count_if(
      report.findings.begin(), report.findings.end(), [](const Finding& f) { return f.is_fault; }));
  const std::size_t warnings = report.findings.size() - faults;
  return (faults == 0 ? "No fault" : counted(faults, "fault")) +
         (warnings == 0 ? "" : " and " + counted(warnings, "warning")) + " found";
}

std::vector<std::string> gather_advice(const Fabric& fabric) {
  std::map<std::string, std::vector<std::string>> hosts_by_advice;
  for (const check::HostInfo& host : fabric.hosts) {
    for (const std::string& advice : host.advice) hosts_by_advice[advice].push_back(host.name);
  }
  std::vector<std::string> sentences;
  sentences.reserve(hosts_by_advice.size());
  for (const auto& [advice, hosts] : hosts_by_advice) {
    sentences.push_back("On " + listed(hosts) + ", " + advice);
  }
  return sentences;
}

std::string check_as_text(const Report& report) {
  std::string text = "Checked " + describe_extent(report) + '\n';
  if (!report.fabric.measurements.empty())
    text += path_table(report.fabric) + rail_table(report.fabric);
  for (const std::string& advice : gather_advice(report.fabric)) {
    text += "\nAdvice: " + printable(advice) + '\n';
  }
  for (const Finding& finding : report.findings) {
    text += finding.is_fault ? "\nFAULT" : "\nWarning";
    text +=
        printable((finding.rail.empty() ? "" : " on rail " + finding.rail) + ": " + finding.text);
    text += ".\n  " + printable(finding.remedy) + ".\n";
  }
  return text + '\n' + describe_verdict(report) + ".\n";
}

std::string check_as_json(const Report& report) {
  const Fabric& fabric = report.fabric;
  Json hosts = Json::array();
  for (const check::HostInfo& host : fabric.hosts) hosts.push(host.name);
  Json paths = Json::array();
  for (const Measurement& one : fabric.measurements) paths.push(path_as_json(fabric, one));
  Json findings = Json::array();
  for (const Finding& finding : report.findings) {
    findings.push(Json::object({{"kind", finding.kind},
                                {"severity", finding.is_fault ? "fault" : "warning"},
                                {"rail", Json::unless_empty(finding.rail)},
                                {"hosts", finding.hosts},
                                {"text", finding.text},
                                {"remedy", finding.remedy}}));
  }
  return Json::object({{"ok", !report.has_fault()},
                       {"hosts", hosts},
                       {"rounds", report.rounds},
                       {"findings", findings},
                       {"advice", gather_advice(fabric)},
                       {"paths", paths}})
      .text();
}

}  // namespace roceway::cli
