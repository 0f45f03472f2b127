#include "protocol/puller.h"

#include <algorithm>

namespace roceway::protocol {

bool Puller::can_pull(const Receive& receive, std::uint8_t flags) noexcept {
  const Peer& peer = *receive.peer;
  const std::uint8_t needed = peer.channel.local ? record::kReadLocal : record::kReadNetwork;
  return (flags & needed) != 0 && receive.payload.packer == nullptr && !peer.unreadable &&
         peer.channel.reads() != nullptr;
}

void Puller::add(Receive& receive) noexcept {
  receive.read_failed = false;
  receive.key = {};
  receive.peer->pulls.push_back(receive);
  if (!receive.peer->pull_stalled) pulling_.enlist(*receive.peer);
}

unsigned Puller::start_reads() noexcept {
  unsigned started = 0;
  List<Peer, Pulling> refused;
  while (!pulling_.empty() && in_flight_ + chunk_size_ <= ledger_.settings.read_budget) {
    Peer& peer = *pulling_.pop_front();
    if (peer.pulls.empty() || peer.failed()) continue;
    if (start_read(static_cast<Receive&>(*peer.pulls.front()))) {
      ++started;
      if (!peer.pulls.empty()) pulling_.push_back(peer);
    } else {
      refused.push_back(peer);
    }
  }
  pulling_.append(refused);
  return started;
}

// Keys are made only when a receive's turn has come, so few are needed at once.
bool Puller::prepare(Receive& receive) noexcept {
  const Peer& peer = *receive.peer;
  if (peer.channel.local) return !peer.unreadable;
  if (receive.registration != nullptr) return true;
  if (!ledger_.register_payload(receive, receive.to_move, UCT_MD_MEM_ACCESS_LOCAL_WRITE)) {
    return false;
  }
  if (uct_rkey_unpack(ledger_.lanes.network().component(), receive.source.key.data(),
                      &receive.key) == UCS_OK) {
    return true;
  }
  ledger_.deregister_payload(receive);
  return false;
}

bool Puller::start_read(Receive& receive) noexcept {
  Peer& peer = *receive.peer;
  if (!prepare(receive)) [[unlikely]] {
    receive.read_failed = true;
    peer.pulls.remove(receive);
    settle(receive);
    return true;
  }
  Read& read = *reads_.make();
  read.func = [](uct_completion_t* self) noexcept {
    static_cast<Read*>(self)->puller->on_read(static_cast<Read&>(*self));
  };
  read.count = 1;
  read.status = UCS_OK;
  read.puller = this;
  read.receive = &receive;
  read.size = std::min(chunk_size_, receive.to_move - receive.moved);
  const uct_iov_t target{receive.payload.data + receive.moved, read.size, receive.registration, 0,
                         1};
  const ucs_status_t status =
      uct_ep_get_zcopy(peer.channel.reads(), &target, 1, receive.source.address + receive.moved,
                       receive.key.rkey, &read);
  if (status == UCS_ERR_NO_RESOURCE) {
    reads_.destroy(&read);
    return false;
  }
  reading_.push_back(read);
  ++receive.reads_in_flight;
  receive.moved += read.size;
  if (receive.moved == receive.to_move) peer.pulls.remove(receive);
  in_flight_ += read.size;
  peer.pull_bytes += read.size;
  peer.pull_moved = true;
  if (peer.channel.local) ++local_reads_;
  if (status != UCS_INPROGRESS) {
    read.status = status;
    on_read(read);
  }
  return true;
}

void Puller::on_read(Read& read) noexcept {
  Receive& receive = *read.receive;
  Peer& peer = *receive.peer;
  const std::size_t counted = std::min(peer.pull_bytes, read.size);
  in_flight_ -= counted;
  peer.pull_bytes -= counted;
  peer.pull_moved = true;
  if (std::exchange(peer.pull_stalled, false)) pulling_.enlist(peer);
  if (peer.channel.local) --local_reads_;
  if (read.status != UCS_OK) [[unlikely]] {
    receive.read_failed = true;
    peer.pulls.remove(receive);
    if (peer.channel.local && !std::exchange(peer.unreadable, true)) {
      ++ledger_.counters.single_copy_refusals;
    }
  }
  reads_.destroy(&read);
  --receive.reads_in_flight;
  settle(receive);
}

void Puller::settle(Receive& receive) noexcept {
  if (receive.reads_in_flight != 0 || List<Request>::holds(receive)) return;
  if (receive.registration != nullptr) {
    uct_rkey_release(ledger_.lanes.network().component(), &receive.key);
    ledger_.deregister_payload(receive);
  }
  ended_.push_back(receive);
}

void Puller::sweep() noexcept {
  for (const Read& read : reading_) {
    Peer& peer = *read.receive->peer;
    if (peer.pull_moved) continue;
    in_flight_ -= std::exchange(peer.pull_bytes, 0);
    peer.pull_stalled = true;
    pulling_.remove(peer);
  }
  for (const Read& read : reading_) read.receive->peer->pull_moved = false;
}

}  // namespace roceway::protocol
