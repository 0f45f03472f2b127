// Both ends of a connection's software RMAs: it sends the requests, serves the peer's, and matches
// the replies.
#pragma once

#include <utility>

#include "endpoint/send/message_sender.h"
#include "endpoint/send/ordering.h"
#include "endpoint/send/software_rma.h"

namespace roceway::endpoint {

class RmaEmulator {
 public:
  RmaEmulator(const engine::KeyTable& keys, Pool<Operation>& pool, MessageSender& messages,
              OperationList& operations, Ordering& ordering) noexcept
      : keys_{keys},
        pool_{pool},
        messages_{messages},
        operations_{operations},
        ordering_{ordering} {}

  // Sends a write, a read, an atomic or a reply as a message, or as much of it as one message
  // holds. Returns false if there is no room for now.
  [[nodiscard]] bool start(Operation& whole) noexcept;
  // Returns the operation that `reply` has completed, or null if it answers none.
  [[nodiscard]] Operation* on_reply(const SoftwareRma& reply) noexcept;

  // Carries out the peer's request, and queues a reply if it needs one. Returns false if the
  // request's key does not allow the access.
  [[nodiscard]] bool serve(const SoftwareRma& request) noexcept;
  // The replies that are not yet delivered. They pass all operations that wait, or two peers that
  // each wait for a reply would wait for ever.
  [[nodiscard]] List<Operation>& replies() noexcept { return replies_; }
  [[nodiscard]] const List<Operation>& replies() const noexcept { return replies_; }
  void free_reply(Operation& reply) noexcept;
  // Whether a read's reply could not be made after all, because its memory has been deregistered.
  [[nodiscard]] bool take_access_error() noexcept { return std::exchange(access_error_, false); }

 private:
  const engine::KeyTable& keys_;
  Pool<Operation>& pool_;
  MessageSender& messages_;
  OperationList& operations_;
  Ordering& ordering_;
  List<Operation> replies_;
  std::uint32_t next_request_id_ = kFirstNumber;
  bool access_error_ = false;
};

}  // namespace roceway::endpoint
