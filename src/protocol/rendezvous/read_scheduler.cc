#include "protocol/rendezvous/read_scheduler.h"

#include <algorithm>

namespace roceway::protocol {

bool ReadScheduler::can_read(const Receive& receive, std::uint8_t flags) noexcept {
  const Peer& peer = *receive.peer;
  const std::uint8_t needed = peer.endpoints.local ? record::kReadLocal : record::kReadNetwork;
  return (flags & needed) != 0 && receive.payload.is_in_reach(peer.endpoints.local) &&
         !peer.unreadable && peer.endpoints.reads() != nullptr;
}

void ReadScheduler::add(Receive& receive) noexcept {
  receive.read_failed = false;
  receive.key = {};
  receive.peer->reads.push_back(receive);
  if (!receive.peer->read_stalled) line_of(*receive.peer).peers.enlist(*receive.peer);
}

unsigned ReadScheduler::start_reads(Line& line) noexcept {
  unsigned started = 0;
  List<Peer, Reading> refused;
  while (Peer* const peer = line.peers.front()) {
    if (peer->reads.empty() || peer->failed()) {
      line.peers.pop_front();
      continue;
    }
    const bool several =
        line.in_flight != peer->read_bytes || line.peers.back() != peer || !refused.empty();
    const std::size_t budget =
        &line == &local_ ? ledger_.settings.read_budget : admission_.budget(several);
    // Whole pages, so that only a message's last packet is short.
    const std::size_t chunk = std::min(largest_chunk_, budget / 4 / kPage * kPage);
    if (line.in_flight + chunk > budget) break;
    line.peers.pop_front();
    // One that is slow to answer must not come to hold all of the budget.
    const bool has_enough = several && peer->read_bytes + chunk > budget / 2;
    if (!has_enough && start_read(static_cast<Receive&>(*peer->reads.front()), chunk)) {
      ++started;
      if (!peer->reads.empty()) line.peers.push_back(*peer);
    } else {
      refused.push_back(*peer);
    }
  }
  line.peers.append(refused);
  return started;
}

// Keys are made only when a receive's turn has come, so few are needed at once.
bool ReadScheduler::prepare(Receive& receive) noexcept {
  const Peer& peer = *receive.peer;
  if (peer.endpoints.local) return !peer.unreadable;
  if (receive.registration != nullptr) return true;
  if (!ledger_.register_payload(receive, receive.to_move, UCT_MD_MEM_ACCESS_LOCAL_WRITE)) {
    return false;
  }
  if (uct_rkey_unpack(ledger_.ifaces.network().component(), receive.source.key.data(),
                      &receive.key) == UCS_OK) {
    return true;
  }
  ledger_.deregister_payload(receive);
  return false;
}

bool ReadScheduler::start_read(Receive& receive, std::size_t most) noexcept {
  Peer& peer = *receive.peer;
  if (!prepare(receive)) [[unlikely]] {
    receive.read_failed = true;
    peer.reads.remove(receive);
    settle(receive);
    return true;
  }
  Read& read = *reads_.make();
  read.func = [](uct_completion_t* self) noexcept {
    static_cast<Read*>(self)->read_scheduler->on_read(static_cast<Read&>(*self));
  };
  read.count = 1;
  read.status = UCS_OK;
  read.read_scheduler = this;
  read.receive = &receive;
  read.size = std::min(most, receive.to_move - receive.moved);
  if (!peer.endpoints.local) {
    read.ticket = admission_.on_start(ledger_.host.now(), network_.in_flight == 0);
  }
  const uct_iov_t target{receive.payload.data + receive.moved, read.size, receive.registration, 0,
                         1};
  const ucs_status_t status =
      uct_ep_get_zcopy(peer.endpoints.reads(), &target, 1, receive.source.address + receive.moved,
                       receive.key.rkey, &read);
  if (status == UCS_ERR_NO_RESOURCE) {
    reads_.destroy(&read);
    return false;
  }
  reading_.push_back(read);
  ++receive.reads_in_flight;
  receive.moved += read.size;
  if (receive.moved == receive.to_move) peer.reads.remove(receive);
  line_of(peer).in_flight += read.size;
  peer.read_bytes += read.size;
  peer.read_moved = true;
  if (peer.endpoints.local) ++local_reads_;
  if (status != UCS_INPROGRESS) {
    read.status = status;
    on_read(read);
  }
  return true;
}

void ReadScheduler::on_read(Read& read) noexcept {
  Receive& receive = *read.receive;
  Peer& peer = *receive.peer;
  const std::size_t counted = std::min<std::size_t>(peer.read_bytes, read.size);
  line_of(peer).in_flight -= counted;
  peer.read_bytes -= counted;
  peer.read_moved = true;
  if (peer.read_stalled) line_of(peer).peers.enlist(peer);
  peer.read_stalled = false;
  if (peer.endpoints.local) {
    --local_reads_;
  } else if (read.status == UCS_OK) {
    admission_.on_done(ledger_.host.now(), read.ticket, read.size);
  }
  if (read.status != UCS_OK) [[unlikely]] {
    receive.read_failed = true;
    peer.reads.remove(receive);
    if (peer.endpoints.local && !peer.unreadable) {
      peer.unreadable = true;
      ++ledger_.counters.single_copy_refusals;
    }
  }
  reads_.destroy(&read);
  --receive.reads_in_flight;
  settle(receive);
}

void ReadScheduler::settle(Receive& receive) noexcept {
  if (receive.reads_in_flight != 0 || List<Request>::holds(receive)) return;
  if (receive.registration != nullptr) {
    uct_rkey_release(ledger_.ifaces.network().component(), &receive.key);
    ledger_.deregister_payload(receive);
  }
  ended_.push_back(receive);
}

void ReadScheduler::sweep() noexcept {
  for (const Read& read : reading_) {
    Peer& peer = *read.receive->peer;
    if (peer.read_moved) continue;
    line_of(peer).in_flight -= std::exchange(peer.read_bytes, 0);
    peer.read_stalled = true;
    List<Peer, Reading>::remove(peer);
  }
  for (const Read& read : reading_) read.receive->peer->read_moved = false;
}

}  // namespace roceway::protocol
