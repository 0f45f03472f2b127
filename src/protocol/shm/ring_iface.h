// Active messages through shared memory between ranks that UCX cannot join, as in separate
// containers.
#pragma once

#include <memory>
#include <vector>

#include "protocol/peer/iface.h"
#include "protocol/shm/local_socket.h"
#include "protocol/shm/message_ring.h"
#include "protocol/shm/segment.h"

namespace roceway::protocol {

// UCX finds a peer's memory through /proc, /dev/shm or a System V number, each of which a namespace
// can hide. Here a sender makes a ring for each peer, and hands its file over through a socket.
// The endpoints take UCT's calls am_short_iov, am_bcopy, flush and destroy, and no other.
class RingIface : private uct_iface_t {
 public:
  RingIface(LocalSocket& socket, const IfaceHandlers& handlers) noexcept;

  // Needs no answer from the peer. Returns null if the ring cannot be made or handed over.
  [[nodiscard]] OwnedEndpoint connect(const LocalAddress& peer);
  // Takes a ring that a peer has handed over. Returns false if the ring cannot be mapped.
  [[nodiscard]] bool on_ring(const Descriptor& file);

  unsigned progress() noexcept { return incoming_.empty() ? 0 : read_all(); }
  // Returns false if a message has come. Otherwise the next one makes the socket readable.
  [[nodiscard]] bool arm() noexcept;
  // Unmaps the rings whose senders have closed them.
  void drop_finished() noexcept;

 private:
  class Endpoint;

  unsigned read_all() noexcept;

  LocalSocket& socket_;
  IfaceHandlers handlers_;
  std::vector<std::unique_ptr<Segment>> incoming_;
  bool armed_ = false;
};

}  // namespace roceway::protocol
