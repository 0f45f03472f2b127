#include "protocol/rendezvous/streams.h"

namespace roceway::protocol {

void Streams::add(Receive& receive) {
  receive.moved = 0;
  has_room_for(*receive.peer) ? ask(receive) : waiting_.push_back(receive);
}

void Streams::ask(Receive& receive) {
  if (receive.peer->streams_asked++ == 0) ++senders_;
  receive.handle = asked_.add(receive);
  outbox_.add_control(*receive.peer, {.kind = record::Kind::kCts,
                                      .first = receive.peer_handle,
                                      .second = receive.handle,
                                      .size = receive.to_move});
}

Receive* Streams::find(const Peer& peer, std::uint32_t handle, std::size_t size) const noexcept {
  Receive* const receive = asked_.find(handle);
  return receive != nullptr && receive->peer == &peer && size <= receive->to_move - receive->moved
             ? receive
             : nullptr;
}

void Streams::remove(Receive& receive) {
  asked_.remove(receive.handle);
  if (--receive.peer->streams_asked == 0) --senders_;
  admit(kMostSenders);
}

void Streams::admit(std::size_t most_senders) {
  for (; senders_ < most_senders && !waiting_.empty(); admitted_ = true) {
    ask(static_cast<Receive&>(*waiting_.pop_front()));
  }
}

void Streams::sweep() {
  if (!admitted_) admit(senders_ + kMostSenders);
  admitted_ = false;
}

}  // namespace roceway::protocol
