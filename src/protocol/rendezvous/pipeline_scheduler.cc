#include "protocol/rendezvous/pipeline_scheduler.h"

#include <cassert>

namespace roceway::protocol {

void PipelineScheduler::add(Receive& receive) {
  receive.moved = 0;
  if (has_room_for(*receive.peer)) {
    send_cts(receive);
  } else {
    waiting_.push_back(receive);
  }
}

void PipelineScheduler::send_cts(Receive& receive) {
  if (receive.peer->pipelines.open()) ++senders_;
  receive.handle = asked_.add(receive);
  outbox_.add_control(*receive.peer, {.kind = record::Kind::kCts,
                                      .first = receive.peer_handle,
                                      .second = receive.handle,
                                      .size = receive.to_move});
}

Receive* PipelineScheduler::find(const Peer& peer, std::uint32_t handle,
                                 std::size_t size) const noexcept {
  Receive* const receive = asked_.find(handle);
  return receive != nullptr && receive->peer == &peer && size <= receive->to_move - receive->moved
             ? receive
             : nullptr;
}

void PipelineScheduler::remove(Receive& receive) {
  assert(senders_ != 0);
  asked_.remove(receive.handle);
  if (receive.peer->pipelines.close()) --senders_;
  admit(kMostSenders);
}

void PipelineScheduler::admit(std::size_t most_senders) {
  for (; senders_ < most_senders && !waiting_.empty(); admitted_ = true) {
    send_cts(static_cast<Receive&>(*waiting_.pop_front()));
  }
}

void PipelineScheduler::sweep() {
  if (!admitted_) admit(senders_ + kMostSenders);
  admitted_ = false;
}

}  // namespace roceway::protocol
