#include "fabric/nic/traffic_class.h"

#include <algorithm>
#include <optional>

#include "netlink/dcb.h"
#include "netlink/links.h"

namespace roceway::fabric {
namespace {

// UCX gives this DSCP to RoCE v2, so a fabric that was set up for UCX has a queue for it.
constexpr unsigned kUsualDscp = 26;

std::optional<unsigned> pausing_dscp(const netlink::Dcb& dcb) {
  if (dcb.pauses(kUsualDscp)) return kUsualDscp;
  for (const auto& [dscp, priority] : dcb.priority_of_dscp) {
    if (dcb.pauses(dscp)) return dscp;
  }
  return std::nullopt;
}

TrafficClass choose(std::span<const Rail> rails, std::span<const device::NicPort> ports) {
  for (const Rail& rail : rails) {
    for (const device::NicPort& port : ports) {
      if (port.traffic_class &&
          std::ranges::count(port.gids, rail.address, &device::Gid::address) != 0) {
        return {*port.traffic_class, port.name() + " is set to it"};
      }
    }
  }
  for (const Rail& rail : rails) {
    const std::string link = netlink::link_name(rail.interface);
    const auto dcb = rail.doubtful ? std::nullopt : netlink::read_dcb(link);
    if (const auto dscp = dcb ? pausing_dscp(*dcb) : std::nullopt) {
      return {static_cast<std::uint8_t>(*dscp << 2),
              "its DSCP has a priority that pauses on " + link};
    }
  }
  return {kUsualDscp << 2, "UCX uses it for RoCE, and nothing on this host names another", true};
}

}  // namespace

TrafficClass choose_traffic_class(const Settings& settings, std::span<const Rail> rails,
                                  std::span<const device::NicPort> ports) {
  constexpr std::uint8_t kEcnBits = 3;
  constexpr std::uint8_t kCapable = 2;
  TrafficClass chosen = settings.traffic_class ? TrafficClass{*settings.traffic_class,
                                                              "the setting traffic_class names it"}
                                               : choose(rails, ports);
  if (settings.congestion_control != CongestionControl::kOff && (chosen.value & kEcnBits) == 0) {
    chosen.value |= kCapable;
  }
  return chosen;
}

}  // namespace roceway::fabric
