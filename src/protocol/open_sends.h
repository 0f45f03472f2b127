// What a send holds between its post and its end: a handle, a key, or a copy of its payload.
#pragma once

#include <vector>

#include "base/containers/pool.h"
#include "protocol/ledger.h"

namespace roceway::protocol {

class OpenSends {
 public:
  explicit OpenSends(Ledger& ledger) noexcept : ledger_{ledger} {}

  // Whether the peer will answer the send by its handle.
  [[nodiscard]] static bool is_answered(const Send& send) noexcept {
    return !send.eager || (send.flags & record::kWantsFin) != 0;
  }

  // A send of the worker's own with the same payload, if there is room. The original is then done.
  [[nodiscard]] Send* make_copy(Send& send);
  // Puts a copy in the place of an open rendezvous that the peer will not read, whatever its size.
  void detach(Send& send);
  // Gives a send that is answered its handle, and lets the peer read its payload if that pays.
  void open(Send& send, bool offer_read);
  // Lets a NIC take the parts of an eager send from the program's buffer, if that pays.
  void pin(Send& send);
  // The send of `peer` with that handle, if there is one.
  [[nodiscard]] Send* find(const Peer& peer, std::uint32_t handle) const noexcept {
    Send* const send = handles_.find(handle);
    return send != nullptr && send->peer == &peer ? send : nullptr;
  }
  // The same for one of the program's messages, which a copy may stand for. It looks at all.
  [[nodiscard]] const Send* find_by_serial(const Peer& peer, std::uint32_t serial) const noexcept;
  [[nodiscard]] bool any_readable() const noexcept { return registered_ != 0; }
  // Those that have a handle, until `visit` returns false.
  template <typename Visit>
  void visit_while(Visit visit) const {
    handles_.visit_while(visit);
  }
  // Copies the next bytes of the payload, and returns how many.
  std::size_t read_payload(Send& send, MutableBytes out) noexcept;
  void close(Send& send) noexcept;

 private:
  [[nodiscard]] static std::size_t copy_cost(const Send& send) noexcept {
    return sizeof(Send) + Chain::footprint(send.payload.size);
  }

  [[nodiscard]] Send& copy_of(Send& send);
  void end_reads(Send& send) noexcept;

  Ledger& ledger_;
  Handles<Send> handles_;
  Pool<Send> copies_;
  std::size_t copied_bytes_ = 0;
  std::size_t registered_ = 0;
  std::vector<std::byte> packed_;  // A packer's output on its way into a copy.
};

}  // namespace roceway::protocol
