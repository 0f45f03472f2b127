#include "endpoint/path/path_reporter.h"

#include <algorithm>

namespace roceway::endpoint {
namespace {

// When a rail of this host fails, so do its paths to every other host. Events beyond this many
// warnings are only counted.
constexpr std::size_t kMostLines = 16;

std::string key_of(const Path& path) {
  return path.path.local.text() + ' ' + path.path.remote.ip.text() + (path.on_nic() ? " nic" : "");
}

std::string addresses_of(const Path& path) {
  return path.path.local.text() + ' ' + path.path.remote.ip.text() + ' ';
}

}  // namespace

std::string describe_state(const Path& path) {
  if (path.error != device::CompletionStatus::kOk) return device::describe(path.error);
  if (path.good() && path.validation.silent == 0) return "it answers";
  return path.has_worked() ? "it has stopped answering" : "it has never answered";
}

void PathReporter::note_reached(const Path& path) {
  std::vector<IpAddress>& reached = reached_[path.status];
  if (std::ranges::count(reached, path.path.remote.ip) == 0) reached.push_back(path.path.remote.ip);
}

void PathReporter::found(const PeerHost& peer, const Path& path, std::uint32_t mtu) {
  note_reached(path);
  log_.info(host_.name() + " is connected to " + peer.name + " over " + describe(host_, path) +
            " with an MTU of " + std::to_string(mtu));
}

void PathReporter::failed_over(const PeerHost& peer, const Path& from, const Path& to) {
  if (!lost_.insert(key_of(from)).second) return;
  ++counters_.failovers;
  ++from.status->failovers;
  // While the rail still leads to another host, the fault is the peer's.
  std::erase(reached_[from.status], from.path.remote.ip);
  if (reached_[from.status].empty()) from.status->state = RailState::kDown;
  if (lost_.size() > kMostLines) return;
  log_.warning(host_.name() + " has lost its path to " + peer.name + " over " +
               describe(host_, from) + ", and goes on over " + describe(host_, to) + ": " +
               describe_state(from));
}

// A change of flow gets no warning, since heavy loss now and then looks the same.
void PathReporter::changed_flow(const PeerHost& peer, const Path& path) {
  ++counters_.flow_changes;
  log_.info(host_.name() + " has left a silent flow to " + peer.name + " over " +
            describe(host_, path) + " for another; likely one of several equal routes drops " +
            "packets, and roceway check finds it");
}

void PathReporter::recovered(const PeerHost& peer, const Path& path) {
  if (lost_.erase(key_of(path)) == 0) return;
  ++counters_.recoveries;
  note_reached(path);
  path.status->state = RailState::kUp;
  if (lost_.size() >= kMostLines) return;
  log_.warning(host_.name() + " has its path to " + peer.name + " over " + describe(host_, path) +
               " back");
}

void PathReporter::narrowed(const PeerHost& peer, const Path& path) {
  const std::string mtu = std::to_string(path.mtu);
  if (!narrow_.insert(addresses_of(path) + mtu).second) return;
  ++counters_.mtu_reductions;
  if (narrow_.size() > kMostLines) return;
  log_.warning(host_.name() + " has lowered the MTU of its path to " + peer.name + " over " +
               describe(host_, path) + " from " + std::to_string(path.largest_mtu()) + " to " +
               mtu + ", since larger packets are lost; likely a switch or router has a smaller " +
               "MTU than the interfaces, so make them agree");
}

void PathReporter::has_full_size(const Path& path) {
  if (narrow_.empty()) return;
  const std::string addresses = addresses_of(path);
  narrow_.erase(narrow_.lower_bound(addresses), narrow_.lower_bound(addresses + '~'));
}

}  // namespace roceway::endpoint
