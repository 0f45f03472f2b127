// What a rank learns once for another host, and not for each of the ranks there.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/containers/list.h"
#include "base/ip_address.h"
#include "base/time.h"
#include "endpoint/address.h"

namespace roceway::endpoint {

class PathSharing;

class RemoteHost {
 public:
  // A path between the engines that a connection has proven. New connections start on it.
  struct ProvenPath {
    std::uint8_t local = 0;  // The index of our rail.
    IpAddress remote;
    std::uint32_t mtu = 0;
  };

  // Silence mostly means that a rank has not run, and pings to many such ranks would keep all ranks
  // from reading. So the connections to a host take turns at pinging, and a connection that finds
  // out something about a path does so for all. Returns whether the connection to `peer` may ping.
  [[nodiscard]] bool take_turn(Token peer, bool has_path, Instant now) noexcept {
    if (now < suspended_until_) return true;
    if (now >= turn_ends_ && (peer != turn_ || turn_ends_ == Instant{})) {
      turn_ = peer;
      turn_ends_ = now + (has_path ? kTurn : kSearchTurn);
    }
    return peer == turn_;
  }
  void end_turn(Token peer) noexcept {
    if (peer == turn_) turn_ends_ = {};
  }
  // Every connection that uses the lost path must now fail over, so none waits for a turn.
  void on_path_lost(Instant now) noexcept {
    path_.reset();
    last_loss_ = now;
    suspend_turns(now);
  }
  // Lets every connection ping for a while. A route is dead, so the silence of the host's other
  // ranks likely has the same cause.
  void suspend_turns(Instant now) noexcept { suspended_until_ = now + 2 * kTurn; }
  // When a path to the host last failed. A proof from before that time may be out of date.
  [[nodiscard]] Instant last_loss() const noexcept { return last_loss_; }

  // Whether `port` is the source port of a further flow. The host's ranks share those ports.
  [[nodiscard]] bool sends_from(std::uint16_t port) const noexcept {
    return std::ranges::find(source_ports_, port) != source_ports_.end();
  }
  void add_source_port(std::uint16_t port) {
    if (sends_from(port)) return;
    if (source_ports_.size() == kMostSourcePorts) source_ports_.erase(source_ports_.begin());
    source_ports_.push_back(port);
  }

  [[nodiscard]] const std::optional<ProvenPath>& path() const noexcept { return path_; }
  void set_path(const ProvenPath& path) noexcept { path_ = path; }
  // The new connections that wait while another connection looks for a path.
  [[nodiscard]] List<PathSharing>& waiting() noexcept { return waiting_; }

 private:
  // A turn is long enough for a verdict on a path.
  static constexpr Duration kTurn = 1s;
  // While no path is known, the turns are short: new connections wait for a path, and the peer that
  // is asked may be stopped.
  static constexpr Duration kSearchTurn = 100ms;

  // The default range has this many ports for flows. A limit is needed, as jobs that come and go
  // may bring ever new ports.
  static constexpr std::size_t kMostSourcePorts = 128;

  std::optional<ProvenPath> path_;
  List<PathSharing> waiting_;
  std::vector<std::uint16_t> source_ports_;
  Token turn_{};
  Instant turn_ends_{};
  Instant suspended_until_{};
  Instant last_loss_{};
};

// The hosts of a transport's peers. No entry is ever removed or moved.
class HostDirectory {
 public:
  [[nodiscard]] const PeerHost& intern(const Address& peer, bool introduced) {
    return *descriptions_.insert({peer.host, peer.contacts, introduced, peer.revision}).first;
  }
  // A name alone may be that of many containers, so the key also has the first contact, which is
  // the same in an introduction and in the published address.
  [[nodiscard]] RemoteHost& remote_host(const PeerHost& peer) {
    return hosts_[peer.name + ' ' + (peer.contacts.empty() ? "" : peer.contacts[0].ip.text())];
  }

 private:
  std::unordered_set<PeerHost, PeerHost::Hash> descriptions_;
  std::unordered_map<std::string, RemoteHost> hosts_;
};

}  // namespace roceway::endpoint
