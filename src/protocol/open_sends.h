// What a send owns between its post and its end: a handle, a registration, or a copy of its
// payload.
#pragma once

#include <vector>

#include "base/containers/pool.h"
#include "base/counters/counters.h"
#include "protocol/completions.h"
#include "protocol/peer/peers.h"
#include "protocol/rendezvous/registrar.h"

namespace roceway::protocol {

class OpenSends {
 public:
  OpenSends(Peers& peers, const Registrar& registrar, BlockPool& blocks, Completions& completions,
            Counters& counters) noexcept
      : peers_{peers},
        registrar_{registrar},
        blocks_{blocks},
        completions_{completions},
        counters_{counters} {}

  // Whether the peer will answer the send by its handle.
  [[nodiscard]] static bool is_answered(const Send& send) noexcept {
    return !send.eager || (send.flags & record::kWantsFin) != 0;
  }

  // Copies `send` into a send of the worker's own, and finishes the original. Returns null, and
  // does neither, if the copies already take too much memory.
  [[nodiscard]] Send* make_copy(Send& send);
  // Replaces an open rendezvous that the peer will not read by a copy, whatever its size.
  void detach(Send& send);
  // Gives a handle to a send that will be answered. With `offer_read`, it also makes the payload
  // readable by the peer, where that can be done.
  void open(Send& send, bool offer_read);
  // Lets a NIC take the fragments of an eager send from the program's buffer, if that pays.
  void pin(Send& send);
  // Frees what the send owns, and finishes it.
  void close(Send& send) noexcept;

  // The send to `peer` with that handle, or null.
  [[nodiscard]] Send* find(const Peer& peer, std::uint32_t handle) const noexcept {
    Send* const send = handles_.find(handle);
    return send != nullptr && send->peer == &peer ? send : nullptr;
  }
  // The send to `peer` with that serial number, which may be a copy, or null. It takes linear time.
  [[nodiscard]] const Send* find_by_serial(const Peer& peer, std::uint32_t serial) const noexcept;
  // Visits the sends that have a handle, until `visit` returns false.
  template <typename Visit>
  void visit_while(Visit visit) const {
    handles_.visit_while(visit);
  }
  [[nodiscard]] bool any_registered() const noexcept { return registered_ != 0; }

  // Copies the next bytes of the payload, and returns how many.
  std::size_t read_payload(Send& send, MutableBytes out) noexcept;
  [[nodiscard]] RemoteBuffer remote_buffer_of(const Send& send) const noexcept {
    return registrar_.remote_buffer_of(send);
  }

 private:
  [[nodiscard]] static std::size_t copy_cost(const Send& send) noexcept {
    return sizeof(Send) + Chain::footprint(send.payload.size);
  }

  [[nodiscard]] Send& copy_of(Send& send);
  void deregister(Send& send) noexcept;

  Peers& peers_;
  const Registrar& registrar_;
  BlockPool& blocks_;
  Completions& completions_;
  Counters& counters_;
  Handles<Send> handles_;
  Pool<Send> copies_;
  std::size_t copied_bytes_ = 0;
  std::size_t registered_ = 0;
  std::vector<std::byte> packed_;  // A packer's output on its way into a copy.
};

}  // namespace roceway::protocol
