// What a rank learns once for another host, and not for each of the ranks there.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/containers/list.h"
#include "base/ip_address.h"
#include "base/time.h"
#include "endpoint/address.h"

namespace roceway::endpoint {

class ActiveState;
struct AwaitingPath;

class RemoteHost {
 public:
  // A path between the engines that a connection has proven. A new one starts on it.
  struct ProvenPath {
    std::uint8_t local = 0;  // The index of our rail.
    IpAddress remote;
    std::uint32_t mtu = 0;
  };

  // Silence mostly means that a rank has not run, and pings to many such would keep all from
  // reading. So the connections to a host take turns at pinging, and one that finds out something
  // about a path does so for all. Returns whether the connection to `peer` may ping.
  [[nodiscard]] bool take_turn(Token peer, bool has_path, Instant now) noexcept {
    if (now < alarmed_until_) return true;
    if (now >= turn_ends_ && (peer != turn_ || turn_ends_ == Instant{})) {
      turn_ = peer;
      turn_ends_ = now + (has_path ? kTurn : kSearchTurn);
    }
    return peer == turn_;
  }
  void end_turn(Token peer) noexcept {
    if (peer == turn_) turn_ends_ = {};
  }
  // Every connection that uses it must now fail over, so none waits for a turn.
  void on_path_lost(Instant now) noexcept {
    path.reset();
    last_loss_ = now;
    raise_alarm(now);
  }
  // A route is dead, so the silence of other ranks there likely has the same cause.
  void raise_alarm(Instant now) noexcept { alarmed_until_ = now + 2 * kTurn; }
  // What was proven before it may have gone with that path.
  [[nodiscard]] Instant last_loss() const noexcept { return last_loss_; }

  // The source ports of its ranks' further flows, which they share.
  [[nodiscard]] bool sends_from(std::uint16_t port) const noexcept {
    return std::ranges::find(source_ports_, port) != source_ports_.end();
  }
  void add_source_port(std::uint16_t port) {
    if (sends_from(port)) return;
    if (source_ports_.size() == kMostSourcePorts) source_ports_.erase(source_ports_.begin());
    source_ports_.push_back(port);
  }

  std::optional<ProvenPath> path;
  List<ActiveState, AwaitingPath> waiting;  // New connections, while another looks for a path.

 private:
  // Enough for a verdict on a path.
  static constexpr Duration kTurn = 1s;
  // While no path is known, new connections wait for one, and the peer that is asked may be
  // stopped.
  static constexpr Duration kSearchTurn = 100ms;

  // All that the default range has for flows. Jobs that come and go may bring ever new ones.
  static constexpr std::size_t kMostSourcePorts = 128;

  std::vector<std::uint16_t> source_ports_;
  Token turn_{};
  Instant turn_ends_{};
  Instant alarmed_until_{};
  Instant last_loss_{};
};

}  // namespace roceway::endpoint
