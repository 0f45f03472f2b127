// The ranks that this one deals with: connecting to them, and noticing when one is lost.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/counters/counters.h"
#include "protocol/peer/peer.h"

namespace roceway::protocol {

class Peers {
 public:
  // Is told in a sentence for the user why the job cannot go on. It is called at most once, on any
  // thread, under the worker's lock.
  using FatalHandler = std::function<void(const std::string&)>;

  Peers(Ifaces& ifaces, Counters& counters, WorkerAddress own, FatalHandler on_fatal);

  [[nodiscard]] const WorkerAddress& own_address() const noexcept { return own_; }
  [[nodiscard]] Bytes encoded_address() const noexcept { return encoded_; }
  [[nodiscard]] bool in_own_job(const Peer& peer) const noexcept {
    return job_of(peer.id.name) == job_of(own_.name);
  }

  // A peer that is known already keeps its first address. Peers are never removed.
  Peer& add(WorkerAddress address, bool same_host);
  [[nodiscard]] Peer* find(Name name) noexcept {
    if (last_found_ == nullptr || last_found_->id.name != name) [[unlikely]] {
      const auto found = peers_.find(name);
      last_found_ = found != peers_.end() ? &found->second : nullptr;
    }
    return last_found_;
  }
  template <typename Visit>
  void for_each(Visit visit) {
    for (auto& [name, peer] : peers_) visit(peer);
  }

  // Opens the peer's endpoints on first use, and returns whether they can be used. A failure ends
  // the job, unless the job can do without the peer.
  [[nodiscard]] bool connect(Peer& peer) noexcept {
    return (peer.endpoints().messages && !peer.failed()) || connect_slowly(peer);
  }

  // Has the sweeps check on `peer` for as long as it has open requests or output.
  void await(Peer& peer) noexcept { awaited_.enlist(peer); }
  // Count a request that cannot finish without `peer`, and await the peer.
  void await_send(Peer& peer) noexcept {
    peer.liveness.add_send();
    await(peer);
  }
  void await_receive(Peer& peer) noexcept {
    peer.liveness.add_receive();
    await(peer);
  }
  // Has the sweeps check on `peer` once, for a wait that has no request.
  void watch(Peer& peer) noexcept {
    peer.liveness.set_watched(true);
    await(peer);
  }
  // Checks on the awaited peers, and with `any_source` on the job's other connected ranks too.
  void sweep(Instant now, bool any_source) noexcept;
  [[nodiscard]] bool needs_sweeps() const noexcept {
    return !awaited_.empty() || !leaving_.empty();
  }

  // `peer`, a rank of another job, will post nothing more.
  void on_goodbye(Peer& peer);
  // The next peer of this host that has said goodbye and has ended since, or null. Its endpoints
  // are closed, as they would keep its shared memory allocated.
  [[nodiscard]] Peer* poll_departed();

  // UCT has given up on `endpoint`.
  void on_error(uct_ep_h endpoint) noexcept;
  // From now on a peer that has ended is no failure.
  void start_closing() noexcept { closing_ = true; }
  // Whether all that was sent has arrived, and no other job still needs a send of this rank's.
  [[nodiscard]] bool drained() noexcept;

  // End the job. The message names this rank, and `peer` if there is one.
  [[gnu::cold]] void fatal(const Peer& peer, const std::string& text) noexcept;
  [[gnu::cold]] void fatal(const std::string& text) noexcept;

 private:
  [[gnu::cold]] bool connect_slowly(Peer& peer) noexcept;
  [[gnu::cold]] void lose(Peer& peer) noexcept;
  void check(Peer& peer) noexcept;
  void check_awaited(Instant now) noexcept;
  void check_hosts() noexcept;
  void check_any_source() noexcept;

  Ifaces& ifaces_;
  Counters& counters_;
  WorkerAddress own_;
  std::vector<std::byte> encoded_;
  FatalHandler on_fatal_;
  // By host name, the peer that check_hosts() checks for that host, if any.
  std::unordered_map<std::string, Peer*> hosts_;
  std::unordered_map<Name, WorkerAddress> unconnected_;  // Until the peer's endpoints are opened.
  std::unordered_map<Name, std::string> failures_;       // Why each failed peer was lost.
  std::unordered_map<Name, Peer> peers_;
  Peer* last_found_ = nullptr;
  std::size_t next_bucket_ = 0;
  Instant last_sweep_{};
  Instant next_host_check_{};
  List<Peer, Awaited> awaited_;
  std::vector<Peer*> leaving_;  // Peers of this host that have said goodbye and not yet ended.
  bool closing_ = false;
  bool ended_ = false;  // The fatal handler has been called.
};

}  // namespace roceway::protocol
