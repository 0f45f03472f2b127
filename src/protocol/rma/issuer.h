// Starts the accesses whose target is not mapped here, by RDMA or in messages.
#pragma once

#include <memory>
#include <vector>

#include "base/settings/settings.h"
#include "protocol/rma/peer_queues.h"
#include "protocol/rma/rdma.h"

namespace roceway::protocol::rma {

// One Issuer serves all windows of a rank, and owns the queues to each peer. Callers of this class
// hold the worker's lock.
class Issuer {
 public:
  Issuer(Peers& peers, Outbox& outbox, Accesses& accesses, Rdma& rdma, const Settings& settings,
         Counters& counters) noexcept
      : peers_{peers},
        outbox_{outbox},
        accesses_{accesses},
        rdma_{rdma},
        settings_{settings},
        counters_{counters} {}

  // The first call for a peer makes its queues, and connects to it.
  [[nodiscard]] PeerQueues& queues_to(Peer& peer);
  // `window` is the target's number for the window. `region` contains all of the access, and is
  // null if no single region does. `completion` may be null.
  void issue(AccessParams&& params, Backlog& backlog, WindowId window, const Region* region,
             LocalCompletion* completion);

 private:
  Peers& peers_;
  Outbox& outbox_;
  Accesses& accesses_;
  Rdma& rdma_;
  const Settings& settings_;
  Counters& counters_;
  ByteQueue::Blocks blocks_;
  std::vector<std::unique_ptr<PeerQueues>> queues_;
};

}  // namespace roceway::protocol::rma
