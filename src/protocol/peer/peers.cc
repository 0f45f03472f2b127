#include "protocol/peer/peers.h"

#include <algorithm>

#include "uct/component.h"

namespace roceway::protocol {
namespace {

constexpr Duration kHostCheckInterval = 1500ms;

}  // namespace

Peers::Peers(Ifaces& ifaces, Counters& counters, WorkerAddress own, FatalHandler on_fatal)
    : ifaces_{ifaces}, counters_{counters}, own_{std::move(own)}, on_fatal_{std::move(on_fatal)} {
  ifaces_.fill_in(own_);
  encoded_ = own_.encode();
}

Peer& Peers::add(WorkerAddress address, bool same_host) {
  Peer* const known = find(address.name);
  if (known != nullptr) {
    // A peer that has greeted us over the network is answered that way, unless we have chosen.
    known->same_host = known->same_host && same_host;
    return *known;
  }
  Peer& peer =
      peers_.try_emplace(address.name, address.name, hosts_.try_emplace(address.host).first->first)
          .first->second;
  ++counters_.peers_known;
  // A container may have a host name of its own.
  peer.same_host = same_host && (address.host == own_.host || own_.socket.reaches(address.socket));
  if (in_own_job(peer)) {
    if (same_host && !peer.same_host) ifaces_.warn_of_separate_networks(address);
    peer.credit = address.first_credit;
    peer.account.window = own_.first_credit;
  }
  peer.addresses = std::make_unique<WorkerAddress>(std::move(address));
  return peer;
}

bool Peers::connect_slowly(Peer& peer) noexcept {
  if (peer.failed()) {
    if (!closing_) fatal(peer, *peer.failure);
    return false;
  }
  peer.endpoints =
      ifaces_.connect(*std::exchange(peer.addresses, nullptr), peer.same_host, !in_own_job(peer));
  if (!peer.endpoints.messages) lose(peer);
  return !peer.failed();
}

void Peers::sweep(Instant now, bool any_source) noexcept {
  std::size_t count = 0;
  for (Peer& peer : awaited_) {
    const bool needed = peer.open_sends + peer.open_receives != 0 || peer.has_output();
    if (!needed && !peer.probed) awaited_.remove(peer);
    count += needed || peer.probed ? 1 : 0;
  }
  // A check may cost two packets, so in a crowd the peers take turns.
  constexpr std::size_t kFewestChecks = 8;
  // A peer's first check only notes that it has been heard from, so its death takes two rounds.
  constexpr Duration kLongestRound = 8s;
  const Duration interval = std::max<Duration>(now - std::exchange(last_sweep_, now), 1ms);
  const auto sweeps =
      static_cast<std::size_t>(std::clamp<Duration::rep>(kLongestRound / interval, 4, 8));
  const std::size_t share = std::max(kFewestChecks, (count + sweeps - 1) / sweeps);
  if (share < count && now >= next_host_check_) {
    next_host_check_ = now + kHostCheckInterval;
    check_hosts();
  }
  for (count = std::min(count, share); count != 0; --count) {
    Peer& peer = *awaited_.front();
    awaited_.push_back(peer);
    peer.probed = false;
    check(peer);
  }
  if (!any_source) return;
  // In turn, since a check wakes a connection.
  constexpr std::size_t kMostBuckets = 128;
  for (std::size_t left = std::min(kMostBuckets, peers_.bucket_count()); left != 0; --left) {
    const std::size_t bucket = next_bucket_++ % peers_.bucket_count();
    for (auto entry = peers_.begin(bucket); entry != peers_.end(bucket); ++entry) {
      Peer& peer = entry->second;
      if (peer.endpoints.messages && in_own_job(peer) && !awaited_.holds(peer)) check(peer);
    }
  }
}

// A link that has died is given `peer_timeout`, so its check cannot wait for a turn as well.
void Peers::check_hosts() noexcept {
  for (Peer& peer : awaited_) {
    Peer*& chosen = hosts_.find(peer.card.host)->second;
    if (chosen == nullptr || !awaited_.holds(*chosen)) chosen = &peer;
    if (chosen == &peer) check(peer);
  }
}

void Peers::check(Peer& peer) noexcept {
  // A peer that has left is no loss until something is asked of it again.
  const bool needed = peer.open_sends + peer.open_receives != 0;
  if (peer.card.name == own_.name || (peer.said_goodbye && !needed)) return;
  if (!connect(peer)) return;
  // UCX's own check of shared memory takes any failure to read /proc for a death.
  if (!peer.endpoints.local) {
    uct_ep_check(peer.endpoints.messages.get(), 0, nullptr);
  } else if (ifaces_.has_ended(peer.card.name)) {
    lose(peer);
  }
}

void Peers::on_goodbye(Peer& peer) {
  if (peer.said_goodbye) return;
  peer.said_goodbye = true;
  if (peer.endpoints.local) {
    leaving_.push_back(&peer);
  } else if (peer.endpoints.messages) {
    uct::on_goodbye(peer.endpoints.messages.get());
  }
}

Peer* Peers::poll_departed() {
  const auto found = std::ranges::find_if(leaving_, [this](const Peer* peer) {
    return peer->open_sends + peer->open_receives == 0 && ifaces_.has_ended(peer->card.name);
  });
  if (found == leaving_.end()) return nullptr;
  Peer& peer = **found;
  leaving_.erase(found);
  if (!peer.failed()) lose(peer);
  peer.endpoints.messages.reset();
  peer.endpoints.single_copy.reset();
  ifaces_.forget(peer.card.name);
  return &peer;
}

void Peers::on_error(uct_ep_h endpoint) noexcept {
  for (auto& [name, peer] : peers_) {
    if (peer.endpoints.messages.get() == endpoint && !peer.failed()) return lose(peer);
  }
}

void Peers::lose(Peer& peer) noexcept {
  uct::Failure failure = uct::last_failure(ifaces_.network().domain());
  if (peer.endpoints.local && !ifaces_.has_ended(peer.card.name)) {
    // A rank of another job may be closing its memory, on its way out.
    failure = {"a rank on " + own_.host +
                   " cannot map the shared memory of another, which lives; " +
                   "likely the first is out of file descriptors or memory, so see ulimit -n, " +
                   "ulimit -v and vm.max_map_count",
               !in_own_job(peer)};
  } else if (peer.endpoints.local) {
    failure = {own_.host + " has lost a process on " + peer.card.host +
                   " over shared memory: it has died, or ended early; look for its own error " +
                   "message, or for the out-of-memory killer in the host's log",
               true};
  } else if (failure.text.empty()) {
    failure.text = "the address that " + peer.card.host + " published is damaged";
  }
  peer.failure = std::make_unique<std::string>(failure.text);
  // A rank of another job says no goodbye to one that it has never heard from.
  const bool is_stranger = !in_own_job(peer) && !peer.greeted && !peer.has_output();
  const bool has_left = (peer.said_goodbye || (is_stranger && failure.peer_is_gone)) &&
                        peer.open_sends + peer.open_receives == 0;
  // Asking a job why it is stuck must not end it. The failure does, if the program needs the peer.
  const bool is_unused = peer.monitored && peer.headers_sent == 0 && peer.headers_received == 0 &&
                         peer.open_receives == 0 && !peer.probed && peer.queues == nullptr;
  if (!has_left && !is_unused && !(closing_ && failure.peer_is_gone)) fatal(peer, failure.text);
}

void Peers::fatal(const Peer& peer, const std::string& text) noexcept {
  if (std::exchange(ended_, true)) return;
  on_fatal_("rank " + std::to_string(rank_of(own_.name)) + " and rank " +
            std::to_string(rank_of(peer.card.name)) + (in_own_job(peer) ? "" : " of another job") +
            ": " + text);
}

void Peers::fatal(const std::string& text) noexcept {
  if (std::exchange(ended_, true)) return;
  on_fatal_("rank " + std::to_string(rank_of(own_.name)) + " on " + own_.host + ": " + text);
}

}  // namespace roceway::protocol
