// The paths to one peer: proving them and their MTUs, giving them up, and taking them back.
#pragma once

#include <memory>
#include <vector>

#include "endpoint/idle_state.h"
#include "endpoint/path/path.h"
#include "endpoint/shared.h"

namespace roceway::endpoint {

// Where a datagram came in.
struct Origin {
  std::uint8_t rail = 0;
  device::Path path;
  Qpn source{};
  bool marked = false;  // With ECN.
  bool is_probe = false;
};

// A silent path first tries its other flows. It is given up only while another path answers. If
// none does, the peer may be stopped.
class Paths {
 public:
  // It starts with the path that `idle_state` knows, if any, and no other until survey().
  Paths(Shared& shared, IdleState& idle_state);
  // Leaves that path in the idle state.
  void remember() noexcept;

  [[nodiscard]] const std::vector<std::unique_ptr<Path>>& all() const noexcept { return paths_; }
  // Whether data may go on it.
  [[nodiscard]] bool usable(const Path& path) const noexcept;
  [[nodiscard]] static bool better(const Path& path, const Path& than) noexcept;
  [[nodiscard]] Path* best_for_datagrams() const noexcept;
  // The one between the engines at the same addresses.
  [[nodiscard]] Path& twin_of(const Path& path) const noexcept;
  // Whether the engines should wait to see if the NICs can talk.
  [[nodiscard]] bool nics_undecided() const noexcept;
  // Both have NICs, and no path between those has ever answered.
  [[nodiscard]] bool nics_unreachable() const noexcept;
  // Whether nothing would be lost with all but the known path.
  [[nodiscard]] bool at_rest() const noexcept;
  // Whether a path has changed since the last call.
  [[nodiscard]] bool take_changed() noexcept { return std::exchange(changed_, false); }
  // Whether one has changed its flow since the last call.
  [[nodiscard]] bool take_moved() noexcept { return std::exchange(moved_, false); }
  // For an answer to what has come from `origin`.
  [[nodiscard]] device::Path way_back(const Origin& origin) const noexcept;

  // Lists all candidates, and examines those that are not proven.
  void survey(Instant now);
  // The same for all that are not good.
  void search(Instant now);
  void on_introduction(Instant now, const PeerHost& host);
  // Returns the path that answered, if it is one of ours.
  Path* on_pong(Instant now, const ControlMessage& pong, const Origin& origin);
  // The path with those addresses, which is added if need be. Null if they are not the peer's.
  [[nodiscard]] Path* find_or_add(const device::Path& addresses, bool on_nic);
  // Takes up the path of another rank on its host. Returns false if that does not suit this one.
  [[nodiscard]] bool inherit(const RemoteHost::ProvenPath& proven);
  // What other ranks on its host may start on, if `path` is such.
  [[nodiscard]] std::optional<RemoteHost::ProvenPath> to_share(const Path* path) const noexcept;
  // Whether only a pong can tell enough, as it names the NIC's queue pair.
  [[nodiscard]] bool joins_nics() const noexcept {
    return !shared_.host.nics().empty() && idle_state_.host->has_nic();
  }
  // The peer has proven it.
  void adopt(Path& path, std::uint32_t mtu);
  // Nothing has come of what went on it.
  void suspect(Instant now, Path& path);
  // Something has, after all.
  void on_traffic_passed(Path& path) noexcept;
  // The peer has closed its queue pair there.
  void reopen(Instant now, Path& path);
  // What it sends is to go on `flow`, which has been proven.
  void move(Path& path, std::uint8_t flow) noexcept;
  // A flow has been found dead, and other connections will have lost theirs too.
  void on_flow_lost(Instant now, const Path& path);
  // Its queue pair has failed.
  void mark_failed(Instant now, Path& path, device::CompletionStatus error);

  void send(Instant now, const Path& path, const ControlMessage& message) noexcept;
  void ping(Instant now, const Path& path, std::uint32_t size) noexcept;
  [[nodiscard]] static device::DatagramTarget target_of(const Path& path) noexcept;

  // While there is traffic: tries lost and narrow paths again, now and then.
  void on_tick(Instant now);
  // Unless the peer is `needed`, silence ends an examination.
  void on_timer(Instant now, bool needed);
  [[nodiscard]] Instant deadline() const noexcept { return next_round_; }

 private:
  static constexpr Duration kRound = 25ms;

  Path& add(const Route& route);
  [[nodiscard]] Path* find(const device::Path& addresses, bool on_nic) const noexcept;
  void list_candidates();
  void follow_links(Instant now);
  void validate(Instant now, Path& path);
  void send_round(Instant now, Path& path) noexcept;
  void ping_sizes(Instant now, const Path& path) noexcept;
  void conclude_round(Instant now, Path& path, bool witnessed, bool keep_trying);
  [[nodiscard]] bool gives_way() const noexcept;
  void on_verdict(Instant now, Path& path);
  void sweep(Instant now, Path& path, bool urgent) noexcept;
  void on_other_flow(Instant now, Path& path, FlowPair flows, Instant sent);
  void on_nic_named(Instant now, Path& path, const ControlMessage& pong);
  void on_answer(Instant now, Path& path, std::uint32_t size);
  void take_up(Path& path, std::uint32_t mtu);
  void settle(Instant now, Path& path, std::uint32_t mtu);
  void lose(Instant now, Path& path);
  void report_losses();

  Shared& shared_;
  IdleState& idle_state_;
  std::vector<std::unique_ptr<Path>> paths_;
  Instant next_round_ = kNever;
  Duration round_ = kRound;          // Or as long as the last pong took.
  std::uint16_t silent_rounds_ = 0;  // In which no path answered.
  bool answered_ = false;            // In this round.
  bool ping_overload_ = false;         // By the word of its last pong.
  unsigned link_changes_ = 0;
  bool announcing_ = false;  // Our new addresses, by pings, until there is a pong.
  bool listed_ = false;
  bool changed_ = true;
  bool moved_ = false;
};

}  // namespace roceway::endpoint
