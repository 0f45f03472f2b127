// The ways by which a peer might be reached.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "device/work.h"
#include "endpoint/address.h"
#include "endpoint/device_index.h"
#include "fabric/host.h"

namespace roceway::endpoint {

// One of our addresses with one of the peer's, between the NICs there or between the engines.
struct Route {
  device::Path path;
  const fabric::Rail* local = nullptr;
  const Contact* remote = nullptr;
  std::uint8_t device_index = kEngineIndex;
  device::RoceVersion version = device::RoceVersion::kV2;

  Route(const fabric::Rail& from, const Contact& to, std::uint16_t port, bool on_nic) noexcept;

  [[nodiscard]] bool on_nic() const noexcept { return device_index != kEngineIndex; }
  [[nodiscard]] bool direct() const noexcept {
    return remote->ip.within(local->address, local->prefix);
  }
  // Whether the NICs at the route's ends could talk. RoCE v1 cannot be routed.
  [[nodiscard]] bool joins_nics() const noexcept {
    return (local->versions.v2 && remote->nic.v2) ||
           (local->versions.v1 && remote->nic.v1 && direct());
  }
  // The largest MTU that both interfaces take.
  [[nodiscard]] std::uint32_t largest_mtu() const noexcept {
    return std::min(local->mtu, remote->mtu);
  }
  // The speed of the slower link, in Mb/s, or 0 if neither tells.
  [[nodiscard]] std::uint32_t speed() const noexcept;
  // A lower grade is better. RoCE v2 on a NIC is 0, then come v1 and the engine.
  [[nodiscard]] int grade() const noexcept {
    if (!on_nic()) return 2;
    return version == device::RoceVersion::kV1 ? 1 : 0;
  }

  // A network that was given routes of its own is meant for data, though a LAN has fewer hops.
  [[nodiscard]] bool is_routed_fabric() const noexcept {
    return !direct() && local->has_own_routes;
  }
  // Compares routes by what is known before anything is measured.
  [[nodiscard]] bool promises_more_than(const Route& other) const noexcept;
  [[nodiscard]] bool shares_a_link_with(const Route& other) const noexcept {
    return local->interface == other.local->interface || remote->link == other.remote->link;
  }
};

// Whether a packet to `ip` stays on this host.
[[nodiscard]] bool is_own_address(const fabric::Host& host, const IpAddress& ip);
// Whether the route ends on this host, while the peer names another as its own. The peer may be in
// a container that shares our network, or on a host that has the same address as ours.
[[nodiscard]] bool may_miss_the_peer(const fabric::Host& host, const PeerHost& peer,
                                     const Route& route);

// The routes between the engines that are worth a ping, the most promising first.
[[nodiscard]] std::vector<Route> candidate_routes(const fabric::Host& host, const PeerHost& peer,
                                                  std::uint16_t port);

// Returns a text such as "e0 (10.0.0.1 to 10.0.0.2:24791)", or "e0 (10.0.0.1 to 10.0.0.2; mlx5_0
// port 1, GID 3, RoCE v2)".
[[nodiscard]] std::string describe(const fabric::Host& host, const Route& route);

}  // namespace roceway::endpoint
