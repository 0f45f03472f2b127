// One reliable, ordered connection to a peer: the sequence of its operations.
#pragma once

#include <cstdint>
#include <string>

#include "base/list.h"
#include "endpoint/operation.h"
#include "endpoint/session.h"

namespace roceway::endpoint {

// Operations start in the order of their submission, and end in it. They may be submitted before
// the peer has answered. The session underneath supplies the queue pair that they are posted to.
class Connection final : public Session {
 public:
  using Session::Session;

  // Whether prepare() would succeed.
  [[nodiscard]] bool has_room() const noexcept;
  // An operation whose `local` is `size` bytes of its own, at most kMaxMessage. The caller fills it
  // in and submits it. Returns null if there is no room for now.
  [[nodiscard]] Operation* prepare(Operation::Kind kind, std::size_t size) noexcept;
  // The same for an operation on the caller's registered memory.
  [[nodiscard]] Operation* prepare(Operation::Kind kind, MutableBytes memory,
                                   const Registration* registration) noexcept;
  // `local` may have been shortened. `id` goes with a message, to the peer's listener.
  void submit(Operation& operation, std::uint8_t id = 0) noexcept;

  [[nodiscard]] bool idle() const noexcept { return operations_ == 0; }
  // Calls back when all that was submitted has ended. Not for an idle connection.
  void flush(const Callback& callback) noexcept;
  // The next operation starts only when all before it have ended.
  void fence() noexcept { fence_next_ = true; }
  // Sees to it that all that was submitted ends as soon as it can.
  void hurry() noexcept;
  // The callbacks of `owner` are not to be called any more.
  void disown(const void* owner) noexcept;

  // For the transport.
  void on_completion(Operation& operation, device::Outcome outcome) noexcept;
  // Whether a message with this number is the next from the peer, and is to be delivered.
  [[nodiscard]] bool admit(std::uint32_t number) noexcept;
  // After a failure: ends the operations that no queue pair will complete.
  void abandon() noexcept;

 private:
  void on_ready() noexcept override;
  [[nodiscard]] bool has_work() const noexcept override { return !idle(); }

  [[nodiscard]] Operation& make_operation(Operation::Kind kind) noexcept;
  void shrink_buffer(Operation& operation) noexcept;
  void release_buffer(Operation& operation) noexcept;
  void post_waiting() noexcept;
  [[nodiscard]] bool post_chain() noexcept;
  [[nodiscard]] device::SendRequest request_for(const Operation& operation) const noexcept;
  void retire(Operation& operation, bool succeeded) noexcept;
  void retire_unposted() noexcept;

  List<Operation> started_;
  List<Operation> waiting_;
  std::uint32_t operations_ = 0;
  std::uint32_t large_buffers_ = 0;
  std::uint32_t messages_sent_ = 0;
  std::uint32_t messages_received_ = 0;
  bool fence_next_ = false;
  bool hurry_wanted_ = false;  // For operations that are still waiting.
};

}  // namespace roceway::endpoint
