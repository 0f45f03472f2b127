// What the hosts of a check tell each other: who they are, and what they have measured.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/ip_address.h"

namespace roceway::check {

inline constexpr std::uint8_t kNone = 0xff;

// Each structure lists its fields for check/archive.h.
struct RailInfo {
  std::string interface;
  IpAddress address;
  std::uint8_t prefix = 0;
  std::uint32_t mtu = 0;       // The interface's MTU.
  std::uint32_t roce_mtu = 0;  // The MTU that its provider takes.
  std::uint64_t megabits = 0;  // 0 if it is not known.
  std::uint8_t nic = 0;        // As in fabric::Rail.
  bool nic_has_v2 = false;
  bool nic_is_hardware = false;
  bool doubtful = false;          // As in fabric::Rail.
  std::uint8_t pfc = 0;           // A bit for each priority that pauses.
  std::uint8_t priority = kNone;  // The priority that DCB gives Roceway's DSCP.
  bool misses_pause = false;      // Some priority pauses, and Roceway's does not.

  // "10.1.0.0/16".
  [[nodiscard]] std::string subnet() const;
  void fields(auto& io) {
    io(interface, address, prefix, mtu, roce_mtu, megabits, nic, nic_has_v2, nic_is_hardware,
       doubtful, pfc, priority, misses_pause);
  }
};

struct HostInfo {
  std::string name;
  std::string problem;  // Why the host cannot take part, if so.
  std::uint64_t token = 0;
  std::uint16_t answer_port = 0;  // Where it answers probes, by UDP and TCP.
  std::uint16_t engine_port = 0;
  std::uint8_t dscp = 0;
  bool dscp_is_a_guess = false;  // As in fabric::TrafficClass.
  std::vector<RailInfo> rails;
  std::vector<std::string> links_down;
  std::vector<std::string> nic_problems;
  std::vector<std::string> advice;  // Advice on the limits that will hurt a job.
  std::vector<std::string> setting_warnings;
  std::vector<std::string> switch_mismatches;

  void fields(auto& io) {
    io(name, problem, token, answer_port, engine_port, dscp, dscp_is_a_guess, rails, links_down,
       nic_problems, advice, setting_warnings, switch_mismatches);
  }
};

// One direction between two rails. The numbers are indexes into Fabric::hosts and HostInfo::rails.
struct Path {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint16_t from_rail = 0;
  std::uint16_t to_rail = 0;
  bool routed = false;

  auto operator<=>(const Path&) const = default;  // NOLINT(modernize-use-nullptr)
  void fields(auto& io) { io(from, to, from_rail, to_rail, routed); }
};

// What became of probes from many source ports, which ECMP and bonds spread over their members.
struct FlowResults {
  std::uint32_t tried = 0;
  std::uint32_t lost = 0;        // Flows of which no probe arrived.
  std::uint32_t unanswered = 0;  // Flows whose probes arrived, with no answer coming back.
  // The remaining members locate the lost flows.
  std::uint16_t port = 0;  // The source port of one lost flow.
  std::string interface;   // The interface that they alone leave by, if any.
  // The last router that the lost flow reached, if no interface is to blame.
  std::string router;
  std::vector<std::string> working_routers;  // Where working flows go on to from there.

  [[nodiscard]] bool any_silent() const noexcept { return lost + unanswered != 0; }
  void fields(auto& io) { io(tried, lost, unanswered, port, interface, router, working_routers); }
};

struct Measurement {
  Path path;
  bool udp = false;        // A probe was answered. Otherwise all members below `neighbour` are 0.
  bool tcp = false;        // A connection was accepted.
  bool neighbour = false;  // The peer answered on the link.
  std::uint32_t mtu = 0;   // The largest IP packet that arrived.
  std::uint8_t dscp_sent = 0;
  std::uint8_t dscp_arrived = 0;
  std::uint32_t probes = 0;
  std::uint32_t lost = 0;
  std::string failure;  // Why the queue pair carried nothing, if so.
  double latency = 0;   // Half the median round trip, in seconds.
  double least_latency = 0;
  double bandwidth = 0;  // Bytes a second.
  FlowResults flows{};
  std::string intermittent_failure{};  // Why one of the two passes failed, if the other did not.

  [[nodiscard]] bool carried() const noexcept { return udp && failure.empty(); }
  [[nodiscard]] double loss() const noexcept {
    if (flows.lost != 0) return 1.0 * flows.lost / flows.tried;
    return probes != 0 ? 1.0 * lost / probes : 0;
  }
  void fields(auto& io) {
    io(path, udp, tcp, neighbour, mtu, dscp_sent, dscp_arrived, probes, lost, failure, latency,
       least_latency, bandwidth, flows, intermittent_failure);
  }
};

struct HostResults {
  std::vector<Measurement> measurements;
  std::vector<IpAddress> heard;  // The addresses from which probes came.

  void fields(auto& io) { io(measurements, heard); }
};

// What is to be measured next.
struct Plan {
  std::uint32_t most_rails = 0;
  std::vector<std::uint32_t> turns;
  std::vector<Path> only;  // The paths to measure, or empty for all.

  void fields(auto& io) { io(most_rails, turns, only); }
};

// All that a check has learned.
struct Fabric {
  std::vector<HostInfo> hosts;
  std::vector<std::uint32_t> turns;  // The turns of check/schedule.h that were taken.
  std::vector<Measurement> measurements;
  std::vector<std::vector<IpAddress>> heard;  // HostResults::heard, by host.
  // The measurements as they were before the second pass. Empty until that starts.
  std::vector<Measurement> first_pass;
  std::map<Path, std::size_t> index_of_path;  // Indexes into both lists of measurements.

  [[nodiscard]] const RailInfo& source(const Path& path) const {
    return hosts.at(path.from).rails.at(path.from_rail);
  }
  [[nodiscard]] const RailInfo& target(const Path& path) const {
    return hosts.at(path.to).rails.at(path.to_rail);
  }
  [[nodiscard]] bool uses_nics(const Path& path) const {
    // RoCE v1 cannot be routed.
    return source(path).nic != 0 && target(path).nic != 0 &&
           (!path.routed || (source(path).nic_has_v2 && target(path).nic_has_v2));
  }
  // A name that all paths on one network share: "10.1.0.0/16", or "routed from eth0".
  [[nodiscard]] std::string rail_name(const Path& path) const;
  // The rail names of all measurements, sorted.
  [[nodiscard]] std::vector<std::string> rail_names() const;
};

}  // namespace roceway::check
