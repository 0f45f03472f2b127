#include "fabric/survey/host_survey.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/os/files.h"
#include "fabric/nic/nic_choice.h"
#include "fabric/nic/open_nics.h"
#include "fabric/rail_selection.h"
#include "wire/packet.h"

namespace roceway::fabric {
namespace {

bool is_link_local(const IpAddress& address) {
  return address.within(*IpAddress::parse("fe80::"), 10);
}

// Linux answers ARP for an address on every interface of its subnet. The engine takes a packet at
// any of those interfaces, and a NIC only at its own.
std::optional<Limit> assess_arp(std::span<const Rail> rails) {
  std::optional<std::uint64_t> least;
  for (const Rail& rail : rails) {
    if (rail.nic == 0 || !rail.shares_subnet || !rail.address.is_v4()) continue;
    const auto in_force = [&](const std::string& name) {
      const std::string folder = "/proc/sys/net/ipv4/conf/";
      return std::max(
          read_number(folder + "all/" + name).value_or(0),
          read_number(folder + netlink::link_name(rail.interface) + '/' + name).value_or(0));
    };
    if (in_force("arp_filter") == 0)
      least = std::min(least.value_or(UINT64_MAX), in_force("arp_ignore"));
  }
  if (!least) return std::nullopt;
  return Limit{
      "arp_ignore",
      least,
      std::to_string(*least) + ", with a NIC that shares its subnet",
      *least == 0,
      "Another interface may answer ARP for the NIC's address, and the NIC then gets nothing",
      "sysctl -w net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2"};
}

}  // namespace

Survey::Survey(const Settings& settings)
    : settings_{settings}, links_{netlink::list_links()}, ports_{device::list_nics()} {
  const std::vector<Rail> all = list_rails(links_);
  try {
    rails_ = select_rails(all, settings.rails);
  } catch (const Error& error) {
    problem_ = error.what();
  }
  traffic_class_ = choose_traffic_class(settings, rails_,
                                        settings.nic != NicUse::kOff ? ports() : ports().first(0));
  for (std::size_t index = 0; index < ports_.size(); ++index) try_port(index, all);
  if (problem_.empty() && settings.nic == NicUse::kRequired && nics_.empty()) {
    problem_ = host_name() + " has no NIC that it can use, and the setting nic is required";
  }
}

void Survey::try_port(std::size_t index, std::span<const Rail> all) {
  device::NicPort& port = ports_[index];
  const NicCandidates sorted = sort_out_nics({port}, rails_, all);
  if (!sorted.unusable.empty()) {
    port.problem = sorted.unusable.front().problem;
    return;
  }
  if (settings_.nic == NicUse::kOff) {
    port.problem = "the setting nic (ROCEWAY_NIC) is off";
    return;
  }
  const auto number = static_cast<std::uint8_t>(nics_.size() + 1);
  std::vector<Rail> attached = rails_;
  attach_nic(attached, port, number);
  if (std::ranges::count(attached, number, &Rail::nic) == 0) {
    port.problem = sorted.usable.empty() ? "the setting rails (ROCEWAY_RAILS) leaves it out"
                                         : "another device serves its addresses";
    return;
  }
  std::optional<OpenNic> opened =
      open_single_nic(port, {settings_, counters_, log_, random_, traffic_class_.value});
  if (!opened) return;
  nics_.push_back(*std::move(opened));
  port_of_nic_.push_back(index);
  rails_ = std::move(attached);
}

const netlink::Interface* Survey::link_of(const Rail& rail) const {
  for (const netlink::Interface& link : links_) {
    if (link.name == netlink::link_name(rail.interface)) return &link;
  }
  return nullptr;
}

const Rail* Survey::rail_at(const netlink::Interface& link, const IpAddress& address) const {
  for (const Rail& rail : rails_) {
    if (rail.address == address && netlink::link_name(rail.interface) == link.name) return &rail;
  }
  return nullptr;
}

const OpenNic* Survey::nic_of(const device::NicPort& port) const noexcept {
  for (std::size_t nic = 0; nic < nics_.size(); ++nic) {
    if (&ports_[port_of_nic_[nic]] == &port) return &nics_[nic];
  }
  return nullptr;
}

std::string Survey::why_unused(const netlink::Interface& link, const IpAddress* address) const {
  if (!link.enabled) return "it is down; bring it up with `ip link set`";
  if (!link.running) return "it has no carrier; check its cable and its switch port";
  if (wire::roce_mtu(link.mtu) == 0) return "its MTU is too small for RoCE; raise it";
  if (address != nullptr && is_link_local(*address)) return "it is link-local";
  if (std::all_of(link.addresses.begin(), link.addresses.end(),
                  [](const netlink::Interface::Address& own) { return is_link_local(own.ip); })) {
    return "it has no IP address but link-local ones; give it one";
  }
  if (link.loopback && settings_.rails.empty()) return "loopback reaches no other host";
  return "the setting rails (ROCEWAY_RAILS) leaves it out";
}

std::vector<Limit> Survey::limits(std::uint64_t hosts) const {
  Demand demand{.hosts = hosts,
                .ranks_per_host = static_cast<std::uint64_t>(sysconf(_SC_NPROCESSORS_ONLN)),
                .has_nic = !ports_.empty() && settings_.nic != NicUse::kOff};
  for (const Rail& rail : rails_) ++(rail.address.is_v4() ? demand.rails_v4 : demand.rails_v6);
  std::vector<Limit> limits = assess_limits(LimitReadings::take(), demand, settings_);
  if (auto arp = assess_arp(rails_)) limits.push_back(*std::move(arp));
  return limits;
}

}  // namespace roceway::fabric
