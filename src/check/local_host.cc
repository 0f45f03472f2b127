#include "check/local_host.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/files.h"
#include "check/measure.h"
#include "check/schedule.h"
#include "fabric/ethtool.h"
#include "netlink/dcb.h"
#include "wire/mtu.h"

namespace roceway::check {
namespace {

// Also adds to `host` the ways in which the rail's switch port does not suit it.
RailInfo describe_rail(const fabric::Survey& survey, const fabric::Rail& rail, const Setup& setup,
                       HostInfo& host) {
  RailInfo info{.interface = netlink::link_name(rail.interface), .address = rail.address};
  info.prefix = static_cast<std::uint8_t>(rail.prefix);
  info.mtu = info.roce_mtu = wire::mtu_within(rail.mtu, true);
  info.nic = rail.nic;
  info.doubtful = rail.doubtful;
  info.nic_has_v2 = rail.versions.v2;
  // A software device names the interface that it sits on.
  info.nic_is_hardware =
      rail.nic != 0 &&
      read_line("/sys/class/infiniband/" + survey.port_of(rail).device + "/parent").empty();
  const netlink::Interface* const link = survey.link_of(rail);
  if (link == nullptr) return info;
  info.mtu = link->mtu;
  info.megabits = fabric::speed_of(survey.links(), *link).value_or(0);
  if (const auto dcb = netlink::read_dcb(link->port)) {
    info.pfc = dcb->pfc;
    const auto priority = dcb->priority(host.dscp);
    info.priority = static_cast<std::uint8_t>(priority.value_or(kNone));
    // Where the DSCP does not decide, a NIC's packets have the priority of their service level.
    const unsigned in_force = priority.value_or(rail.nic != 0 ? setup.settings.service_level : 0);
    info.misses_pause = dcb->pfc != 0 && (dcb->pfc >> in_force & 1) == 0;
  }
  if (const auto port = setup.switches.find(link->port); port != setup.switches.end()) {
    for (const std::string& text : port->second.mismatches(*link, info.pfc)) {
      if (std::ranges::count(host.switch_mismatches, text) == 0)
        host.switch_mismatches.push_back(text);
    }
  }
  return info;
}

}  // namespace

LocalHost::LocalHost(const Setup& setup, std::uint32_t hosts) {
  info_.name = host_name();
  info_.setting_warnings = setup.warnings;
  try {
    open(setup);
  } catch (const Error& error) {
    info_.problem = error.what();
    return;
  }
  fill_in_info(setup, hosts);
}

void LocalHost::open(const Setup& setup) {
  if (!setup.problem.empty()) throw Error{setup.problem};
  survey_.emplace(setup.settings);
  for (const netlink::Interface& link : survey_->links()) {
    if (!link.running) info_.links_down.push_back(link.name);
  }
  if (!survey_->problem().empty()) throw Error{survey_->problem()};
  system_.emplace(setup.settings);
  endpoint_.emplace(*survey_, setup.settings);
}

void LocalHost::fill_in_info(const Setup& setup, std::uint32_t hosts) {
  endpoint_->fill_in(info_);
  info_.dscp = survey_->traffic_class().dscp();
  info_.dscp_is_a_guess = survey_->traffic_class().is_a_guess;
  for (const fabric::Rail& rail : survey_->rails()) {
    info_.rails.push_back(describe_rail(*survey_, rail, setup, info_));
  }
  if (survey_->nics().empty() && setup.settings.nic != NicUse::kOff) {
    for (const device::NicPort& port : survey_->ports()) {
      info_.nic_problems.push_back(port.name() + ": " + port.problem);
    }
  }
  for (const fabric::Limit& limit : survey_->limits(hosts)) {
    if (!limit.hurts) continue;
    info_.advice.push_back(limit.name + " is too low. " + limit.harm + ". " + limit.remedy);
  }
}

std::vector<IpAddress> LocalHost::heard() const {
  return endpoint_ ? endpoint_->heard() : std::vector<IpAddress>{};
}

void LocalHost::serve(const Wakeups& wakeups) {
  if (endpoint_) {
    endpoint_->serve(wakeups);
  } else {
    wait_for(wakeups);
  }
}

std::vector<Measurement> LocalHost::measure_paths(const Fabric& fabric, const Plan& plan,
                                                  std::uint32_t from, std::uint32_t to) {
  std::vector<Measurement> measurements;
  if (!endpoint_) return measurements;
  const Routes routes = [this](std::size_t index, const IpAddress& remote) {
    const fabric::Rail& rail = survey_->rails()[index];
    return system_->source_for(remote) == rail.address || system_->leads_to(rail, remote);
  };
  for (const Path& path : paths_between(fabric.hosts, from, to, routes)) {
    const bool again = std::ranges::count(plan.only, path) != 0;
    if (again || plan.only.empty())
      measurements.push_back(measure(*endpoint_, fabric, path, again));
  }
  return measurements;
}

}  // namespace roceway::check
