#include "check/findings/symptoms.h"

#include <algorithm>

#include "base/text.h"

namespace roceway::check {
namespace {

using std::to_string;

constexpr double kSlowFactor = 4;
constexpr double kLateFactor = 10;
constexpr double kLate = 1e-3;
constexpr std::uint32_t kFewestLosses = 4;
// Below these shares of loss a job runs well. Most NICs send all that followed a lost packet again.
constexpr double kLossForANic = 0.001;
constexpr double kLossForAnEngine = 0.005;
constexpr double kMegabit = 1e6 / 8;

constexpr const char* kOpenThePorts =
    "Allow UDP and TCP to the ports of ROCEWAY_PORTS, 24791-25814 by default, between all hosts";

constexpr const char* kLookForFlapping =
    "Look for a link that goes up and down, or a host that is overloaded";

std::string megabytes(double bandwidth) {
  return fixed(bandwidth / 1e6, bandwidth < 1e7 ? 1 : 0) + " MB/s";
}

Symptom mtu_limit(const Measurement& measurement, std::uint32_t expected) {
  const std::string passing = to_string(measurement.mtu);
  return {"mtu", true,
          "Packets of more than " + passing + " bytes vanish, though the interfaces' MTU is " +
              to_string(expected) + ",",
          "Raise the MTU of the switches and routers on the way, or lower the interfaces' to " +
              passing};
}

Symptom rewritten_dscp(const Measurement& measurement, bool is_roceways) {
  return {"dscp", is_roceways,
          "DSCP " + to_string(measurement.dscp_sent) + " is rewritten to " +
              to_string(measurement.dscp_arrived) + " on the way",
          std::string{"Make the switch ports trust the DSCP, and remove rules that set it. "} +
              (is_roceways ? "Until then, Roceway's packets are in another queue than was meant"
                           : "It matters only where the switches keep a queue for RoCE")};
}

Symptom losses(const Measurement& measurement, bool is_fault) {
  return {"loss",
          is_fault,
          "Packets are lost",
          "Check the cable and the transceivers, and the error and drop counters of the switch "
          "port and of the NIC (roceway stat)",
          measurement.loss(),
          to_string(measurement.lost) + " of " + to_string(measurement.probes) + ", or " +
              fixed(100 * measurement.loss(), 2) + '%'};
}

Symptom lost_flows(const FlowResults& flows, std::uint16_t target_port) {
  Symptom symptom{"ecmp",
                  true,
                  "Some flows vanish",
                  "",
                  1.0 * flows.lost / flows.tried,
                  to_string(flows.lost) + " of " + to_string(flows.tried) + ", such as from port " +
                      to_string(flows.port) + " to " + to_string(target_port)};
  if (!flows.interface.empty()) {
    symptom.what = "The flows that leave by " + flows.interface + " vanish";
    symptom.remedy =
        "Check that link and the switch behind it, or take it out of its route or bond";
  } else if (!flows.router.empty()) {
    symptom.what += " after the router " + flows.router;
    symptom.remedy =
        "Ask that router which member of its ECMP group or bond takes those ports, and drain that "
        "member";
  } else {
    symptom.remedy =
        "Ask the switches on the way which member of an ECMP group or bond takes those ports, and "
        "drain that member. A firewall that closes a part of ROCEWAY_PORTS looks the same";
  }
  if (!flows.working_routers.empty()) {
    symptom.figure += ", while those that go on to " + listed(flows.working_routers) + " arrive";
  }
  return symptom;
}

Symptom lost_answers(const FlowResults& flows) {
  return {"ecmp",
          true,
          "The answers to some flows vanish",
          "Look for a bad member of an ECMP group or bond on the way back, or a firewall that "
          "closes a part of ROCEWAY_PORTS",
          1.0 * flows.unanswered / flows.tried,
          to_string(flows.unanswered) + " of " + to_string(flows.tried)};
}

Symptom no_roce(const Measurement& measurement, bool nics) {
  return {"roce",
          true,
          "UDP probes pass, but RoCE does not",
          nics ? "Allow UDP port 4791 on the way, and check the VLAN and the priority of the NICs' "
                 "traffic. ROCEWAY_NIC=off does without the NICs"
               : "Allow all ports of ROCEWAY_PORTS. If batches of packets are dropped, try "
                 "ROCEWAY_OFFLOAD=off",
          1,
          measurement.failure};
}

}  // namespace

SymptomFinder::SymptomFinder(const Fabric& fabric, const Thresholds& thresholds)
    : fabric_{fabric}, thresholds_{thresholds} {
  std::map<Group, std::pair<std::vector<double>, std::vector<double>>> samples;
  for (const Measurement& measurement : fabric.measurements) {
    if (measurement.udp) connected_.emplace(measurement.path.from, measurement.path.to);
    if (measurement.flows.lost != 0)
      losing_flows_.emplace(measurement.path.from, measurement.path.to);
    if (!measurement.udp && !measurement.path.routed)
      silent_.emplace(measurement.path.from, measurement.path.to);
  }
  // A path that is measured again has the network to itself, so only the first pass shows what is
  // usual.
  for (const Measurement& measurement :
       fabric.first_pass.empty() ? fabric.measurements : fabric.first_pass) {
    if (!measurement.carried()) continue;
    auto& [bandwidths, latencies] = samples[group_of(measurement.path)];
    bandwidths.push_back(measurement.bandwidth);
    latencies.push_back(measurement.least_latency);
  }
  // The better quartile counts as usual, as one bad host of three spoils two thirds of the paths.
  for (auto& [group, sample] : samples) {
    auto& [bandwidths, latencies] = sample;
    std::sort(bandwidths.begin(), bandwidths.end());
    std::sort(latencies.begin(), latencies.end());
    usual_[group] = {bandwidths[bandwidths.size() * 3 / 4], latencies[(latencies.size() - 1) / 4]};
  }
}

bool SymptomFinder::was_heard(std::uint32_t host, const IpAddress& address) const {
  const std::vector<IpAddress>& heard = fabric_.heard.at(host);
  return std::find(heard.begin(), heard.end(), address) != heard.end();
}

std::optional<Symptom> SymptomFinder::silence(const Measurement& measurement) const {
  const Path& path = measurement.path;
  // A host may have any private network that no route leads to.
  if (path.routed && !measurement.tcp && connects(path.from, path.to)) return std::nullopt;
  if (!path.routed && was_heard(path.to, fabric_.source(path).address)) {
    // If nothing comes the other way either, that path's finding says it better.
    if (!was_heard(path.from, fabric_.target(path).address) &&
        silent_.contains({path.to, path.from}))
      return std::nullopt;
    return Symptom{"firewall", true, "A firewall drops the answers to UDP packets", kOpenThePorts};
  }
  if (measurement.tcp) {
    return Symptom{"firewall", true, "A firewall drops UDP, though TCP passes,", kOpenThePorts};
  }
  if (measurement.neighbour) {
    return Symptom{"firewall", true, "A firewall drops UDP and TCP, though the link itself works,",
                   kOpenThePorts};
  }
  return Symptom{"unreachable", true, "Nothing gets through",
                 path.routed ? "Check the routes, and the firewalls on the way"
                             : "Not even the address is resolved. Check the cable, the switch port "
                               "and its VLAN"};
}

// A processor, and not the link, bounds the engine and a software NIC.
double SymptomFinder::floor_for(const Path& path) const {
  if (thresholds_.least_bandwidth) return *thresholds_.least_bandwidth;
  const RailInfo& source = fabric_.source(path);
  const RailInfo& target = fabric_.target(path);
  const auto speed = static_cast<double>(std::min(source.megabits, target.megabits));
  const bool hardware = source.nic_is_hardware && target.nic_is_hardware;
  return kMegabit * (hardware ? speed : std::min(speed, 1000.0)) / kSlowFactor;
}

std::optional<Symptom> SymptomFinder::slowness(const Measurement& measurement) const {
  if (!measurement.carried()) return std::nullopt;
  const auto known = usual_.find(group_of(measurement.path));
  const Usual usual = known != usual_.end() ? known->second : Usual{0, measurement.least_latency};
  Symptom symptom{"slow",
                  true,
                  "The link is slow",
                  "Check the speed that the ports have agreed on (roceway info), and look for a "
                  "rate limit, other traffic, or a busy host",
                  -measurement.bandwidth,
                  megabytes(measurement.bandwidth)};
  if (measurement.bandwidth * kSlowFactor < usual.bandwidth) {
    symptom.figure += ", where other paths reach " + megabytes(usual.bandwidth);
  } else if (const double floor = floor_for(measurement.path); measurement.bandwidth < floor) {
    symptom.figure += ", and at least " + megabytes(floor) + " are expected";
  } else if (measurement.least_latency > std::max(kLate, kLateFactor * usual.latency)) {
    symptom.figure = "a latency of " + fixed(1e6 * measurement.least_latency, 0) +
                     " µs, where other paths have " + fixed(1e6 * usual.latency, 0) + " µs";
  } else {
    return std::nullopt;
  }
  return symptom;
}

std::vector<Symptom> SymptomFinder::symptoms_of(const Measurement& measurement) const {
  std::vector<Symptom> symptoms;
  const Path& path = measurement.path;
  if (!measurement.udp) {
    if (auto symptom = silence(measurement)) symptoms.push_back(*std::move(symptom));
    return symptoms;
  }
  if (const FlowResults& flows = measurement.flows; flows.any_silent()) {
    // Where the way back has its own finding, that finding says it better.
    if (flows.lost != 0) {
      symptoms.push_back(lost_flows(flows, fabric_.hosts[path.to].answer_port));
    } else if (!losing_flows_.contains({path.to, path.from})) {
      symptoms.push_back(lost_answers(flows));
    }
    return symptoms;
  }
  if (!measurement.tcp) {
    symptoms.push_back({"firewall", true, "A firewall stops TCP, though UDP passes,",
                        std::string{kOpenThePorts} + ". TCP tells a stopped peer from a dead one"});
  }
  const std::uint32_t expected =
      std::min({fabric_.source(path).mtu, fabric_.target(path).mtu, 65'535U});
  // With no probes counted, the path fell silent, and the search for its MTU went astray.
  if (measurement.mtu < expected && measurement.probes != 0) {
    symptoms.push_back(mtu_limit(measurement, expected));
  }
  if (measurement.dscp_sent != measurement.dscp_arrived) {
    const HostInfo& sender = fabric_.hosts[path.from];
    symptoms.push_back(rewritten_dscp(
        measurement, measurement.dscp_sent == sender.dscp && !sender.dscp_is_a_guess));
  }
  if (measurement.lost >= kFewestLosses) {
    const bool is_heavy =
        measurement.loss() >= (fabric_.uses_nics(path) ? kLossForANic : kLossForAnEngine);
    symptoms.push_back(losses(measurement, is_heavy));
    // Heavy loss explains both a low bandwidth and a queue pair that gives up.
    if (is_heavy) return symptoms;
  }
  if (!measurement.intermittent_failure.empty()) {
    symptoms.push_back({"flapping", true, "The path comes and goes", kLookForFlapping, 0,
                        measurement.intermittent_failure});
  } else if (!measurement.failure.empty() && measurement.probes == 0) {
    symptoms.push_back(
        {"unreachable", true, "Probes stopped getting through during the check", kLookForFlapping});
  } else if (!measurement.failure.empty()) {
    symptoms.push_back(no_roce(measurement, fabric_.uses_nics(path)));
  } else if (auto symptom = slowness(measurement)) {
    symptoms.push_back(*std::move(symptom));
  }
  return symptoms;
}

}  // namespace roceway::check
