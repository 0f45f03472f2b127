// The receiver's side of the rendezvous pipeline: once a receive has matched an RTS whose data
// cannot be read, a CTS asks the sender for the data in fragments.
#pragma once

#include "base/containers/pool.h"
#include "protocol/outbox.h"

namespace roceway::protocol {

// The transport needs a buffer for each peer whose fragment has come in part. So only some peers
// have a CTS at a time, and the others wait in order.
class PipelineScheduler {
 public:
  explicit PipelineScheduler(Outbox& outbox) noexcept : outbox_{outbox} {}

  // Whether add() would send `peer` a CTS at once.
  [[nodiscard]] bool has_room_for(const Peer& peer) const noexcept {
    return peer.pipelines.any() || senders_ < kMostSenders;
  }
  [[nodiscard]] bool any() const noexcept { return senders_ != 0; }
  void add(Receive& receive);
  // The receive that a fragment names, or null unless it misses that much from `peer`.
  [[nodiscard]] Receive* find(const Peer& peer, std::uint32_t handle,
                              std::size_t size) const noexcept;
  // The last fragment of `receive` has come.
  void remove(Receive& receive);
  // Admits further peers if none has been admitted since the last sweep, as those before them may
  // be stopped.
  void sweep();

 private:
  static constexpr std::size_t kMostSenders = 256;

  void send_cts(Receive& receive);
  void admit(std::size_t most_senders);

  Outbox& outbox_;
  Handles<Receive> asked_;
  List<Request> waiting_;
  std::size_t senders_ = 0;  // Peers with an unfinished CTS.
  bool admitted_ = false;    // A waiting receive has been admitted since the last sweep.
};

}  // namespace roceway::protocol
