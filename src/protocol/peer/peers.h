// The ranks that this one deals with: connecting to them, and noticing when one is lost.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "protocol/peer/peer.h"

namespace roceway::protocol {

class Peers {
 public:
  // Gets a sentence for the user, under the worker's lock, on any thread. The job cannot go on.
  using FatalHandler = std::function<void(const std::string&)>;

  Peers(Ifaces& ifaces, Counters& counters, WorkerAddress own, FatalHandler on_fatal);

  [[nodiscard]] const WorkerAddress& own_address() const noexcept { return own_; }
  [[nodiscard]] Bytes encoded_address() const noexcept { return encoded_; }
  [[nodiscard]] bool in_own_job(const Peer& peer) const noexcept {
    return job_of(peer.card.name) == job_of(own_.name);
  }

  // A peer that is known already keeps its card. It lives as long as this does.
  Peer& add(WorkerAddress address, bool same_host);
  [[nodiscard]] Peer* find(Name name) noexcept {
    if (last_found_ == nullptr || last_found_->card.name != name) [[unlikely]] {
      const auto found = peers_.find(name);
      last_found_ = found != peers_.end() ? &found->second : nullptr;
    }
    return last_found_;
  }
  template <typename Visit>
  void for_each(Visit visit) {
    for (auto& [name, peer] : peers_) visit(peer);
  }

  // Returns whether the peer's channel is there to be used. If not, the job has been ended.
  [[nodiscard]] bool connect(Peer& peer) noexcept {
    return (peer.endpoints.messages && !peer.failed()) || connect_slowly(peer);
  }

  // The program may be waiting for `peer`. While it has open requests, it is checked on.
  void await(Peer& peer) noexcept { awaited_.enlist(peer); }
  // The same with no request, for one check.
  void watch(Peer& peer) noexcept {
    peer.probed = true;
    await(peer);
  }
  [[nodiscard]] bool any_awaited() const noexcept { return !awaited_.empty(); }
  // Checks on those that are awaited, and on others of the job if a message from any would do.
  void sweep(Instant now, bool any_source) noexcept;

  // A rank of another job will post nothing more.
  void on_goodbye(Peer& peer);
  [[nodiscard]] bool any_leaving() const noexcept { return !leaving_.empty(); }
  // The next peer of this host that has said goodbye and ended since. Its channel is then closed,
  // as that keeps its shared memory in being.
  [[nodiscard]] Peer* poll_departed();

  // UCT has given up on `endpoint`.
  void on_error(uct_ep_h endpoint) noexcept;
  // From now on a peer that has ended is no failure.
  void start_closing() noexcept { closing_ = true; }
  // Ends the job over something that concerns `peer`.
  [[gnu::cold]] void fatal(const Peer& peer, const std::string& text) noexcept;
  [[gnu::cold]] void fatal(const std::string& text) noexcept;

 private:
  [[gnu::cold]] bool connect_slowly(Peer& peer) noexcept;
  [[gnu::cold]] void lose(Peer& peer) noexcept;
  void check(Peer& peer) noexcept;
  void check_hosts() noexcept;

  Ifaces& ifaces_;
  Counters& counters_;
  WorkerAddress own_;
  std::vector<std::byte> encoded_;
  FatalHandler on_fatal_;
  std::unordered_map<std::string, Peer*> hosts_;  // Each with the peer that stands for it, if any.
  std::unordered_map<Name, Peer> peers_;
  Peer* last_found_ = nullptr;
  std::size_t next_bucket_ = 0;
  Instant last_sweep_{};
  Instant next_host_check_{};
  List<Peer, Awaited> awaited_;
  std::vector<Peer*> leaving_;  // Of this host.
  bool closing_ = false;
  bool ended_ = false;  // The fatal handler has been called, which happens once.
};

}  // namespace roceway::protocol
