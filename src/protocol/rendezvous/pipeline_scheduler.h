// Asks senders for the messages that come in fragments once a receive has matched.
#pragma once

#include "base/containers/pool.h"
#include "protocol/outbox.h"

namespace roceway::protocol {

// The transport holds a buffer for each peer whose fragment has come in part. So only some peers
// are asked at a time, and the others in their order.
class PipelineScheduler {
 public:
  explicit PipelineScheduler(Outbox& outbox) noexcept : outbox_{outbox} {}

  // Whether add() would ask the peer at once.
  [[nodiscard]] bool has_room_for(const Peer& peer) const noexcept {
    return peer.receiving.pipelines_open != 0 || senders_ < kMostSenders;
  }
  [[nodiscard]] bool any() const noexcept { return senders_ != 0; }
  void add(Receive& receive);
  // The receive that a fragment names, if that waits for so much from `peer`.
  [[nodiscard]] Receive* find(const Peer& peer, std::uint32_t handle,
                              std::size_t size) const noexcept;
  // Its last fragment has come.
  void remove(Receive& receive);
  // Asks further peers if none has had its turn since the last sweep, as those before may be
  // stopped.
  void sweep();

 private:
  static constexpr std::size_t kMostSenders = 256;

  void send_cts(Receive& receive);
  void admit(std::size_t most_senders);

  Outbox& outbox_;
  Handles<Receive> asked_;
  List<Request> waiting_;
  std::size_t senders_ = 0;  // With a stream that is asked for.
  bool admitted_ = false;    // One that waited, since the last sweep.
};

}  // namespace roceway::protocol
