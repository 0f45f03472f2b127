// Counts a connection's operations in flight, and decides from the counts what may start without
// overtaking them.
#pragma once

#include <cstdint>

#include "endpoint/rc/lane.h"
#include "endpoint/send/operation_list.h"

namespace roceway::endpoint {

class Ordering {
 public:
  [[nodiscard]] bool primary_is_idle() const noexcept { return on_primary_ == 0; }
  // Whether an operation is in flight as a message, and so ends by the peer's count.
  [[nodiscard]] bool any_as_message() const noexcept { return as_messages_ != 0; }
  // A message may tell its receiver of the writes before it, so it waits for those on other lanes.
  [[nodiscard]] bool messages_may_start() const noexcept { return striped_writes_ == 0; }
  // Whether a send, a write, a read or an atomic of `list` may start, in stripes if `striped`.
  [[nodiscard]] bool may_start(const Operation& operation, bool striped, bool on_rc,
                               const OperationList& list) const noexcept;
  // Whether a further software RMA may ask for a reply.
  [[nodiscard]] bool may_request_reply() const noexcept {
    return bytes_requested_ < kMostRequested;
  }

  // A read or a write has been posted on `lane`, before the message that will have `next_number`.
  void on_posted(Operation& operation, Lane& lane, std::uint32_t next_number) noexcept;
  // The operation stands or falls with message `number`, which has just started from `buffer`.
  void on_sent_as_message(Operation& operation, Buffer& buffer, std::uint32_t number) noexcept;
  // The operation is no longer in flight. Its message's buffer, if any, goes back to `buffers`.
  void on_landed(Operation& operation, BufferShare& buffers) noexcept;
  void start_awaiting_reply(Operation& operation) noexcept;
  void stop_awaiting_reply(Operation& operation) noexcept;

 private:
  static constexpr std::size_t kMostRequested = std::size_t{256} << 10;

  void on_started(Operation& operation, Lane* lane, std::uint32_t number) noexcept;

  std::uint32_t on_primary_ = 0;  // All operations that are not striped, also on the UD stream.
  std::uint32_t as_messages_ = 0;
  std::uint32_t writes_on_primary_ = 0;
  std::uint32_t striped_writes_ = 0;
  // `atomics_` and `bytes_requested_` count the operations whose replies are awaited.
  std::uint32_t atomics_ = 0;
  std::size_t bytes_requested_ = 0;
};

}  // namespace roceway::endpoint
