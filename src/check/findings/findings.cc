#include "check/findings/findings.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "check/findings/host_findings.h"
#include "check/findings/symptoms.h"
#include "check/schedule.h"

namespace roceway::check {
namespace {

// Past so many hosts with the same symptom, the rest share a finding.
constexpr int kMostCulprits = 8;

struct Case {
  Path path;
  Symptom symptom;
};
using Cases = std::vector<Case>;
using Hosts = std::set<std::uint32_t>;

std::vector<std::string> names_of(const Hosts& hosts, const Fabric& fabric) {
  std::vector<std::string> names;
  for (const std::uint32_t host : hosts) names.push_back(fabric.hosts[host].name);
  return names;
}

// The host at an end of the most paths. A tie goes to the host that more of the paths lead to.
std::uint32_t likely_culprit(const Cases& cases) {
  std::map<std::uint32_t, std::pair<std::size_t, std::size_t>> scores;
  for (const Case& one : cases) {
    ++scores[one.path.from].first;
    ++scores[one.path.to].first;
    ++scores[one.path.to].second;
  }
  const auto lower = [](const auto& a, const auto& b) { return a.second < b.second; };
  return std::max_element(scores.begin(), scores.end(), lower)->first;
}

// With a `culprit`, all of the paths have an end at that host.
Finding make_finding(const Cases& cases, const std::string& rail,
                     std::optional<std::uint32_t> culprit, const Fabric& fabric) {
  const auto milder = [](const Case& a, const Case& b) {
    return a.symptom.severity < b.symptom.severity;
  };
  const Symptom& worst = std::max_element(cases.begin(), cases.end(), milder)->symptom;
  Finding finding{worst.kind, worst.is_fault, rail, {}, worst.what, worst.remedy};
  Hosts senders;
  Hosts receivers;
  for (const Case& one : cases) {
    senders.insert(one.path.from);
    receivers.insert(one.path.to);
  }
  Hosts all = senders;
  all.insert(receivers.begin(), receivers.end());
  // Of two hosts, either may be at fault.
  finding.hosts = names_of(culprit && all.size() > 2 ? Hosts{*culprit} : all, fabric);
  if (senders.size() == 1 || receivers.size() == 1) {
    finding.text +=
        " from " + listed(names_of(senders, fabric)) + " to " + listed(names_of(receivers, fabric));
  } else if (culprit && all.size() > 2) {
    all.erase(*culprit);
    finding.text +=
        " between " + finding.hosts.front() + " and each of " + listed(names_of(all, fabric));
  } else {
    finding.text += " between " + listed(finding.hosts);
  }
  if (!worst.figure.empty()) {
    finding.text += (cases.size() > 1 ? ": at worst " : ": ") + worst.figure;
  }
  return finding;
}

// One bad port spoils every path of its host, and is to be one finding.
void add_by_culprit(Cases cases, const std::string& rail, std::size_t paths_of_rail,
                    const Fabric& fabric, std::vector<Finding>& findings) {
  const bool everywhere = cases.size() == paths_of_rail;
  for (int named = 0; !cases.empty() && !everywhere && named < kMostCulprits; ++named) {
    const std::uint32_t culprit = likely_culprit(cases);
    Cases its_own;
    Cases rest;
    for (Case& one : cases) {
      (one.path.from == culprit || one.path.to == culprit ? its_own : rest)
          .push_back(std::move(one));
    }
    findings.push_back(make_finding(its_own, rail, culprit, fabric));
    cases = std::move(rest);
  }
  if (!cases.empty()) findings.push_back(make_finding(cases, rail, std::nullopt, fabric));
}

Cases pairs_without_a_path(const Fabric& fabric) {
  std::set<std::pair<std::uint32_t, std::uint32_t>> tried;
  for (const Measurement& one : fabric.measurements) tried.emplace(one.path.from, one.path.to);
  Cases cases;
  const auto hosts = static_cast<std::uint32_t>(fabric.hosts.size());
  for (std::uint32_t from = 0; from < hosts; ++from) {
    for (const std::uint32_t turn : fabric.turns) {
      const std::uint32_t to = target_in(turn, from, hosts).value_or(from);
      const bool both_work = fabric.hosts[from].problem.empty() && fabric.hosts[to].problem.empty();
      if (from == to || !both_work || tried.contains({from, to})) continue;
      cases.push_back({{from, to},
                       {"no_path", true, "No subnet is shared, and no route leads",
                        "Compare the hosts' addresses and ROCEWAY_RAILS (roceway info)"}});
    }
  }
  return cases;
}

}  // namespace

std::vector<Path> suspects(const Fabric& fabric, const Thresholds& thresholds) {
  const SymptomFinder finder{fabric, thresholds};
  std::vector<Path> paths;
  for (const Measurement& one : fabric.measurements) {
    if (one.flows.any_silent()) continue;
    if (one.lost != 0 || !one.failure.empty() || finder.slowness(one)) paths.push_back(one.path);
  }
  return paths;
}

void add_second_pass(Fabric& fabric, const Measurement& second) {
  if (fabric.first_pass.empty()) {
    fabric.first_pass = fabric.measurements;
    for (std::size_t i = 0; i < fabric.first_pass.size(); ++i) {
      fabric.index_of_path[fabric.first_pass[i].path] = i;
    }
  }
  const auto place = fabric.index_of_path.find(second.path);
  if (place == fabric.index_of_path.end()) return;
  Measurement& first = fabric.measurements[place->second];
  if (second.flows.any_silent()) first.flows = second.flows;
  first.probes += second.probes;
  first.lost += second.lost;
  first.mtu = std::max(first.mtu, second.mtu);
  if (first.carried() != second.carried() && !second.flows.any_silent()) {
    first.intermittent_failure = first.carried() ? second.failure : first.failure;
    if (!second.udp) first.intermittent_failure = "no probe was answered";
  }
  if (!second.carried()) return;
  const bool both = first.carried();
  first.failure.clear();
  first.bandwidth = std::max(first.bandwidth, second.bandwidth);
  first.latency = both ? std::min(first.latency, second.latency) : second.latency;
  first.least_latency =
      both ? std::min(first.least_latency, second.least_latency) : second.least_latency;
}

std::vector<Finding> diagnose(const Fabric& fabric, const Thresholds& thresholds) {
  std::vector<Finding> findings;
  if (fabric.hosts.size() < 2) {
    findings.push_back({"one_host",
                        false,
                        "",
                        {},
                        "The check ran on one host, so no path was measured",
                        "Start it on every host of the job"});
  }
  diagnose_hosts(fabric, findings);

  const SymptomFinder finder{fabric, thresholds};
  std::map<std::string, std::size_t> paths_of_rail;
  std::map<std::tuple<std::string, std::string, bool>, Cases> alike;
  for (const Measurement& measurement : fabric.measurements) {
    const std::string rail = fabric.rail_name(measurement.path);
    ++paths_of_rail[rail];
    for (Symptom& symptom : finder.symptoms_of(measurement)) {
      Cases& cases = alike[{rail, symptom.what, symptom.is_fault}];
      cases.push_back({measurement.path, std::move(symptom)});
    }
  }
  for (auto& [key, cases] : alike) {
    const std::string& rail = std::get<0>(key);
    add_by_culprit(std::move(cases), rail, paths_of_rail[rail], fabric, findings);
  }
  add_by_culprit(pairs_without_a_path(fabric), "", fabric.turns.size() * (fabric.hosts.size() / 2),
                 fabric, findings);
  std::stable_partition(findings.begin(), findings.end(),
                        [](const Finding& finding) { return finding.is_fault; });
  return findings;
}

}  // namespace roceway::check
