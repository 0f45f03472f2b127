#include "protocol/peer/peers.h"

#include <algorithm>
#include <cassert>

#include "uct/component.h"

namespace roceway::protocol {
namespace {

// A check may cost two packets, so when more peers than this are awaited, they take turns.
constexpr std::size_t kFewestChecksPerSweep = 8;
// The time in which all awaited peers are to have their turn. A peer's first check only records
// that it has been heard from, so it takes two rounds to notice its death.
constexpr Duration kLongestRound = 8s;
constexpr Duration::rep kFewestSweepsPerRound = 4;
constexpr Duration::rep kMostSweepsPerRound = 8;
// Keeps the count of sweeps in a round from dividing by zero.
constexpr Duration kShortestSweepInterval = 1ms;
// While peers take turns, one on each host is checked this often. A link that has died is given
// `peer_timeout`, so its check cannot wait for a turn as well.
constexpr Duration kHostCheckInterval = 1500ms;
// For a receive from any source, a sweep checks only the peers in this many buckets of the table,
// since a check wakes a connection.
constexpr std::size_t kMostBucketsPerSweep = 128;

}  // namespace

Peers::Peers(Ifaces& ifaces, Counters& counters, WorkerAddress own, FatalHandler on_fatal)
    : ifaces_{ifaces}, counters_{counters}, own_{std::move(own)}, on_fatal_{std::move(on_fatal)} {
  ifaces_.fill_in(own_);
  encoded_ = own_.encode();
}

Peer& Peers::add(WorkerAddress address, bool same_host) {
  const Name name = address.name;
  if (Peer* const known = find(name)) {
    // A peer that has greeted us over the network is answered that way, unless we have connected.
    if (!same_host) known->rule_out_same_host();
    return *known;
  }
  const std::string& host = hosts_.try_emplace(address.host).first->first;
  // A container may have a host name of its own.
  const bool is_near =
      same_host && (address.host == own_.host || own_.socket.reaches(address.socket));
  Peer& peer = peers_.try_emplace(name, name, host, is_near).first->second;
  ++counters_.peers_known;
  if (in_own_job(peer)) {
    if (same_host && !is_near) ifaces_.warn_of_separate_networks(address);
    peer.sending.credit().add(address.first_credit);
    peer.granted.open(own_.first_credit);
  }
  unconnected_.emplace(name, std::move(address));
  return peer;
}

bool Peers::connect_slowly(Peer& peer) noexcept {
  if (peer.failed()) {
    if (!closing_) fatal(peer, failures_[peer.id.name]);
    return false;
  }
  // Only a peer that has failed is without endpoints after its first use.
  const auto address = unconnected_.extract(peer.id.name);
  assert(!address.empty());
  peer.on_connected(ifaces_.connect(address.mapped(), peer.is_on_same_host(), !in_own_job(peer)));
  if (!peer.endpoints().messages) lose(peer);
  return !peer.failed();
}

void Peers::sweep(Instant now, bool any_source) noexcept {
  check_awaited(now);
  if (any_source) check_any_source();
}

void Peers::check_awaited(Instant now) noexcept {
  std::size_t count = 0;
  for (Peer& peer : awaited_) {
    if (peer.liveness.has_open_requests() || !peer.output.empty() || peer.liveness.is_watched()) {
      ++count;
    } else {
      awaited_.remove(peer);
    }
  }
  const Duration interval = std::max(now - std::exchange(last_sweep_, now), kShortestSweepInterval);
  const auto sweeps = static_cast<std::size_t>(
      std::clamp(kLongestRound / interval, kFewestSweepsPerRound, kMostSweepsPerRound));
  const std::size_t share = std::max(kFewestChecksPerSweep, (count + sweeps - 1) / sweeps);
  if (share < count && now >= next_host_check_) {
    next_host_check_ = now + kHostCheckInterval;
    check_hosts();
  }
  for (count = std::min(count, share); count != 0; --count) {
    Peer& peer = *awaited_.front();
    awaited_.push_back(peer);
    peer.liveness.set_watched(false);
    check(peer);
  }
}

void Peers::check_hosts() noexcept {
  for (Peer& peer : awaited_) {
    Peer*& chosen = hosts_.find(peer.id.host)->second;
    if (chosen == nullptr || !awaited_.holds(*chosen)) chosen = &peer;
    if (chosen == &peer) check(peer);
  }
}

void Peers::check_any_source() noexcept {
  for (auto left = std::min(kMostBucketsPerSweep, peers_.bucket_count()); left != 0; --left) {
    const std::size_t bucket = next_bucket_++ % peers_.bucket_count();
    for (auto entry = peers_.begin(bucket); entry != peers_.end(bucket); ++entry) {
      Peer& peer = entry->second;
      if (peer.endpoints().messages && in_own_job(peer) && !awaited_.holds(peer)) check(peer);
    }
  }
}

void Peers::check(Peer& peer) noexcept {
  // A peer that has left is no loss until something is asked of it again.
  const bool has_left = peer.liveness.said_goodbye() && !peer.liveness.has_open_requests();
  if (peer.id.name == own_.name || has_left || !connect(peer)) return;
  // UCX's own check of shared memory takes any failure to read /proc for a death.
  if (!peer.endpoints().local) {
    uct_ep_check(peer.endpoints().messages.get(), 0, nullptr);
  } else if (ifaces_.has_ended(peer.id.name)) {
    lose(peer);
  }
}

void Peers::on_goodbye(Peer& peer) {
  if (peer.liveness.said_goodbye()) return;
  peer.liveness.on_goodbye();
  if (peer.endpoints().local) {
    leaving_.push_back(&peer);
  } else if (peer.endpoints().messages) {
    uct::on_goodbye(peer.endpoints().messages.get());
  }
}

Peer* Peers::poll_departed() {
  const auto found = std::ranges::find_if(leaving_, [this](const Peer* peer) {
    return !peer->liveness.has_open_requests() && ifaces_.has_ended(peer->id.name);
  });
  if (found == leaving_.end()) return nullptr;
  Peer& peer = **found;
  leaving_.erase(found);
  if (!peer.failed()) lose(peer);
  peer.close_endpoints();
  ifaces_.forget(peer.id.name);
  return &peer;
}

bool Peers::drained() noexcept {
  bool drained = true;
  for (auto& [name, peer] : peers_) {
    if (!peer.endpoints().messages || peer.failed()) continue;
    // A peer that has said goodbye needs no more data, but may still wait for a FIN.
    const bool may_receive = !in_own_job(peer) && !peer.liveness.said_goodbye();
    // Every endpoint is flushed, even once the result is known.
    const bool flushed = uct_ep_flush(peer.endpoints().messages.get(), 0, nullptr) == UCS_OK;
    if (!peer.output.empty() || peer.sending.has_pending() ||
        (may_receive && peer.liveness.open_sends() != 0) || !flushed) {
      drained = false;
    }
  }
  return drained;
}

void Peers::on_error(uct_ep_h endpoint) noexcept {
  for (auto& [name, peer] : peers_) {
    if (peer.endpoints().messages.get() == endpoint && !peer.failed()) {
      lose(peer);
      return;
    }
  }
}

void Peers::lose(Peer& peer) noexcept {
  uct::Failure failure = uct::last_failure(ifaces_.network().domain());
  if (peer.endpoints().local && !ifaces_.has_ended(peer.id.name)) {
    // A rank of another job may be closing its memory, on its way out.
    failure = {"a rank on " + own_.host +
                   " cannot map the shared memory of another, which lives; " +
                   "likely the first is out of file descriptors or memory, so see ulimit -n, " +
                   "ulimit -v and vm.max_map_count",
               !in_own_job(peer)};
  } else if (peer.endpoints().local) {
    failure = {own_.host + " has lost a process on " + peer.id.host +
                   " over shared memory: it has died, or ended early; look for its own error " +
                   "message, or for the out-of-memory killer in the host's log",
               true};
  } else if (failure.text.empty()) {
    failure.text = "the address that " + peer.id.host + " published is damaged";
  }
  Liveness& liveness = peer.liveness;
  liveness.on_failure();
  failures_[peer.id.name] = failure.text;
  // A rank of another job says no goodbye to a rank that it has never heard from.
  const bool is_stranger = !in_own_job(peer) && !peer.output.is_greeted() && peer.output.empty();
  const bool has_left = (liveness.said_goodbye() || (is_stranger && failure.peer_is_gone)) &&
                        !liveness.has_open_requests();
  // Asking a job why it is stuck must not end it. So the loss of a peer that has had only monitor
  // messages ends the job later, in connect(), if the program comes to need the peer.
  const bool is_unused = liveness.is_monitored() && peer.sending.next_serial() == 0 &&
                         peer.receiving.next_serial() == 0 && liveness.open_receives() == 0 &&
                         !liveness.is_watched() && peer.rma_queues() == nullptr;
  if (!has_left && !is_unused && !(closing_ && failure.peer_is_gone)) fatal(peer, failure.text);
}

void Peers::fatal(const Peer& peer, const std::string& text) noexcept {
  if (std::exchange(ended_, true)) return;
  on_fatal_("rank " + std::to_string(rank_of(own_.name)) + " and rank " +
            std::to_string(rank_of(peer.id.name)) + (in_own_job(peer) ? "" : " of another job") +
            ": " + text);
}

void Peers::fatal(const std::string& text) noexcept {
  if (std::exchange(ended_, true)) return;
  on_fatal_("rank " + std::to_string(rank_of(own_.name)) + " on " + own_.host + ": " + text);
}

}  // namespace roceway::protocol
