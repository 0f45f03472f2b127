// Made-up results of a check, for more hosts than a test can start.
#pragma once

#include "check/findings/findings.h"
#include "check/schedule.h"

namespace roceway::check {

inline RailInfo rail_at(const std::string& address, const char* interface = "e0") {
  RailInfo rail{.interface = interface, .address = *IpAddress::parse(address), .prefix = 24};
  rail.mtu = 9000;
  rail.megabits = 25'000;
  return rail;
}

// Every path has 2 GB/s and 5 µs.
inline Fabric healthy(std::uint32_t hosts) {
  Fabric fabric;
  fabric.heard.resize(hosts);
  fabric.turns = choose_turns(hosts, UINT32_MAX);
  for (std::uint32_t from = 0; from < hosts; ++from) {
    HostInfo& host = fabric.hosts.emplace_back();
    host.name = 'n' + std::to_string(from);
    host.rails = {rail_at("10.1.0." + std::to_string(from + 1))};
    for (std::uint32_t to = 0; to < hosts; ++to) {
      if (to == from) continue;
      fabric.heard[to].push_back(host.rails[0].address);
      fabric.measurements.push_back(
          {{from, to}, true, true, true, 9000, 26, 26, 4096, 0, "", 5e-6, 5e-6, 2e9});
    }
  }
  return fabric;
}

inline std::string verdict(const Fabric& fabric, const Thresholds& thresholds = {}) {
  std::string text;
  for (const Finding& finding : diagnose(fabric, thresholds)) {
    text += (finding.is_fault ? "fault " : "warning ") + finding.kind;
    for (const std::string& host : finding.hosts) text += ' ' + host;
    text += ';';
  }
  return text;
}

inline bool touches(const Measurement& one, std::uint32_t host) {
  return one.path.from == host || one.path.to == host;
}

}  // namespace roceway::check
