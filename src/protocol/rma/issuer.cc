#include "protocol/rma/issuer.h"

namespace roceway::protocol::rma {
namespace {

constexpr std::size_t kLargestBatched = 4096;  // What fits in one packet.

}  // namespace

PeerQueues& Issuer::queues_to(Peer& peer) {
  if (peer.rma_queues() == nullptr) [[unlikely]] {
    queues_.push_back(std::make_unique<PeerQueues>(peer, outbox_, accesses_, blocks_, counters_));
    peer.attach(*queues_.back());
    static_cast<void>(peers_.connect(peer));
  }
  return *peer.rma_queues();
}

// A small access goes at once if nothing is open towards its target. Behind other accesses it is
// batched, until the active message is full or the worker is polled.
void Issuer::issue(AccessParams&& params, Backlog& backlog, WindowId window, const Region* region,
                   LocalCompletion* completion) {
  PeerQueues& queues = backlog.queues;
  Peer& peer = queues.peer();
  const bool batched = backlog.count != 0 && params.target.size() <= kLargestBatched &&
                       settings_.batching && !peer.endpoints().local;
  Access& access = accesses_.open(std::move(params), backlog, completion);
  access.window = window;
  if (!peers_.connect(peer)) [[unlikely]] {
    return;
  }
  peers_.await(peer);
  if (batched) {
    ++counters_.rma_batched;
  } else if (region != nullptr && rdma_.start(access, *region)) {
    return;
  }
  queues.add(access);
  if (!batched || queues.full()) queues.flush();
}

}  // namespace roceway::protocol::rma
