#include "protocol/rendezvous/read_scheduler.h"

#include <algorithm>

namespace roceway::protocol {

bool ReadScheduler::can_read(const Receive& receive, std::uint8_t flags) noexcept {
  const Peer& peer = *receive.peer;
  const std::uint8_t needed = peer.endpoints().local ? record::kReadLocal : record::kReadNetwork;
  return (flags & needed) != 0 && receive.payload.is_in_reach(peer.endpoints().local) &&
         !peer.endpoints().single_copy_refused && peer.endpoints().reads() != nullptr;
}

void ReadScheduler::add(Receive& receive) noexcept {
  receive.stage = Receive::Stage::kUnposted;  // A reused receive may still say kReadFailed.
  receive.key = {};
  Peer& peer = *receive.peer;
  peer.reading.add(receive);
  if (!peer.reading.is_stalled()) queue_of(peer).peers.enlist(peer);
}

unsigned ReadScheduler::start_reads(Queue& queue) noexcept {
  unsigned started = 0;
  List<Peer, Reading> refused;
  while (Peer* const peer = queue.peers.front()) {
    if (!peer->reading.has_receives() || peer->failed()) {
      queue.peers.pop_front();
      continue;
    }
    const bool several = queue.in_flight != peer->reading.bytes_in_flight() ||
                         queue.peers.back() != peer || !refused.empty();
    const std::size_t budget = &queue == &local_ ? local_budget_ : admission_.budget(several);
    // A chunk is whole pages, so that only a message's last packet is short.
    const std::size_t chunk = std::min(largest_chunk_, budget / 4 / kPage * kPage);
    if (queue.in_flight + chunk > budget) break;
    queue.peers.pop_front();
    // A peer that is slow to answer must not come to take all of the budget.
    const bool has_enough = several && peer->reading.bytes_in_flight() + chunk > budget / 2;
    if (!has_enough && start_read(peer->reading.first_receive(), chunk)) {
      ++started;
      if (peer->reading.has_receives()) queue.peers.push_back(*peer);
    } else {
      refused.push_back(*peer);
    }
  }
  queue.peers.append(refused);
  return started;
}

// Keys are made only when a receive's turn has come, so few are needed at once.
bool ReadScheduler::prepare(Receive& receive) noexcept {
  const Peer& peer = *receive.peer;
  if (peer.endpoints().local) return !peer.endpoints().single_copy_refused;
  if (receive.registration != nullptr) return true;
  if (!registrar_.register_payload(receive, receive.to_move, UCT_MD_MEM_ACCESS_LOCAL_WRITE)) {
    return false;
  }
  if (uct_rkey_unpack(component_, receive.source.key.data(), &receive.key) == UCS_OK) return true;
  registrar_.deregister_payload(receive);
  return false;
}

bool ReadScheduler::start_read(Receive& receive, std::size_t most) noexcept {
  Peer& peer = *receive.peer;
  if (!prepare(receive)) [[unlikely]] {
    receive.stage = Receive::Stage::kReadFailed;
    List<Request>::remove(receive);
    end_if_idle(receive);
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
  if (!peer.endpoints().local) {
    read.sample = admission_.on_start(clock_.now(), network_.in_flight == 0);
  }
  const uct_iov_t target{receive.payload.data + receive.moved, read.size, receive.registration, 0,
                         1};
  const ucs_status_t status =
      uct_ep_get_zcopy(peer.endpoints().reads(), &target, 1, receive.source.address + receive.moved,
                       receive.key.rkey, &read);
  if (status == UCS_ERR_NO_RESOURCE) {
    reads_.destroy(&read);
    return false;
  }
  reading_.push_back(read);
  ++receive.reads_in_flight;
  receive.moved += read.size;
  if (receive.moved == receive.to_move) List<Request>::remove(receive);
  queue_of(peer).in_flight += read.size;
  peer.reading.on_read_started(read.size);
  if (peer.endpoints().local) ++local_reads_;
  if (status != UCS_INPROGRESS) {
    read.status = status;
    on_read(read);
  }
  return true;
}

void ReadScheduler::on_read(Read& read) noexcept {
  Receive& receive = *read.receive;
  Peer& peer = *receive.peer;
  if (peer.reading.is_stalled()) queue_of(peer).peers.enlist(peer);
  queue_of(peer).in_flight -= peer.reading.on_read_ended(read.size);
  if (peer.endpoints().local) {
    --local_reads_;
  } else if (read.status == UCS_OK) {
    admission_.on_done(clock_.now(), read.sample, read.size);
  }
  if (read.status != UCS_OK) [[unlikely]] {
    receive.stage = Receive::Stage::kReadFailed;
    List<Request>::remove(receive);
    if (peer.endpoints().local && peer.on_single_copy_refused()) {
      ++counters_.single_copy_refusals;
    }
  }
  reads_.destroy(&read);
  --receive.reads_in_flight;
  end_if_idle(receive);
}

void ReadScheduler::end_if_idle(Receive& receive) noexcept {
  if (receive.reads_in_flight != 0 || List<Request>::holds(receive)) return;
  if (receive.registration != nullptr) {
    uct_rkey_release(component_, &receive.key);
    registrar_.deregister_payload(receive);
  }
  ended_.push_back(receive);
}

void ReadScheduler::sweep() noexcept {
  for (const Read& read : reading_) {
    Peer& peer = *read.receive->peer;
    if (peer.reading.is_moving()) continue;
    queue_of(peer).in_flight -= peer.reading.stall();
    List<Peer, Reading>::remove(peer);
  }
  for (const Read& read : reading_) read.receive->peer->reading.on_sweep_ended();
}

}  // namespace roceway::protocol
