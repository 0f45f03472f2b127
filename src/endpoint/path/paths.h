// The paths to one peer: which there are, which is best, and sending control messages on them.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "endpoint/idle_state.h"
#include "endpoint/local/control_channel.h"
#include "endpoint/path/path.h"
#include "endpoint/path/path_reporter.h"
#include "endpoint/path/remote_host.h"

namespace roceway::endpoint {

// PathValidator finds out which of the paths work.
class Paths {
 public:
  // Starts with the path that `record` knows, if any, and no other until list_candidates().
  Paths(const Environment& environment, ControlChannel& control, PathReporter& reporter,
        PeerRecord& record);
  // Leaves the best path for datagrams in the peer's record.
  void remember() noexcept;

  [[nodiscard]] const std::vector<std::unique_ptr<Path>>& all() const noexcept { return paths_; }
  [[nodiscard]] const PeerHost& peer() const noexcept { return *record_.host; }
  [[nodiscard]] Path* find(const device::Path& addresses, bool on_nic) const noexcept;
  // Returns null if `addresses` are not ours and the peer's.
  [[nodiscard]] Path* find_or_add(const device::Path& addresses, bool on_nic);
  // The path between the engines at the same addresses as `path`.
  [[nodiscard]] Path& twin_of(const Path& path) const noexcept { return *find(path.path, false); }
  // Adds every route that is worth a ping, unless that has been done.
  void list_candidates();
  // Makes list_candidates() look again. Returns whether the candidates had been listed.
  [[nodiscard]] bool forget_listing() noexcept { return std::exchange(listed_, false); }
  // Takes `host` as the peer's from now on. Returns whether it may have new contacts.
  [[nodiscard]] bool set_peer(const PeerHost& host);

  // Whether data may go on `path`.
  [[nodiscard]] bool usable(const Path& path) const noexcept;
  [[nodiscard]] static bool better(const Path& path, const Path& than) noexcept;
  [[nodiscard]] Path* best_for_datagrams() const noexcept;
  // Whether both ends have NICs. Only a pong can then open a path, as it names the NIC's queue
  // pair.
  [[nodiscard]] bool joins_nics() const noexcept {
    return !env_.host.nics().empty() && peer().has_nic();
  }
  // Whether the engines should wait to see if the NICs can talk.
  [[nodiscard]] bool nics_undecided() const noexcept;
  // Whether both ends have NICs, and no path between those has ever answered.
  [[nodiscard]] bool nics_unreachable() const noexcept;
  // Whether nothing would be lost by forgetting all paths but the one that remember() keeps.
  [[nodiscard]] bool at_rest() const noexcept;

  // Takes over the path of another rank on the peer's host. Returns false if that path does not
  // suit this peer.
  [[nodiscard]] bool inherit(const RemoteHost::ProvenPath& proven);
  // Returns `path` if connections to other ranks on the peer's host may start on it.
  [[nodiscard]] std::optional<RemoteHost::ProvenPath> to_share(const Path* path) const noexcept;
  // Notes that packets of `mtu` bytes pass on `path`.
  void mark_valid(Path& path, std::uint32_t mtu);
  // Like mark_valid(), on the word of a peer that has validated the path itself.
  void adopt(Path& path, std::uint32_t mtu);
  // Sends on `flow`, which has been proven, from now on.
  void move(Path& path, std::uint8_t flow) noexcept;

  void mark_changed() noexcept { changed_ = true; }
  // Whether a path has changed since the last call.
  [[nodiscard]] bool take_changed() noexcept { return std::exchange(changed_, false); }
  // Whether a path has changed its flow since the last call.
  [[nodiscard]] bool take_moved() noexcept { return std::exchange(moved_, false); }

  void send(Instant now, const Path& path, const ControlMessage& message) noexcept {
    send(now, path, message, path.path.flow);
  }
  void send(Instant now, const Path& path, ControlMessage message, std::uint8_t flow) noexcept;
  void ping(Instant now, const Path& path, std::uint32_t size) noexcept;
  [[nodiscard]] static device::DatagramTarget target_of(const Path& path) noexcept;
  // The addresses and the flow for an answer to what has come from `origin`.
  [[nodiscard]] device::Path way_back(const Origin& origin) const noexcept;

 private:
  Path& add(const Route& route);

  const Environment& env_;
  ControlChannel& control_;
  PathReporter& reporter_;
  PeerRecord& record_;
  std::vector<std::unique_ptr<Path>> paths_;
  bool listed_ = false;
  bool changed_ = true;
  bool moved_ = false;
};

}  // namespace roceway::endpoint
