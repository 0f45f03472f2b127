// One reliable, ordered connection to a peer.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "endpoint/idle_state.h"
#include "endpoint/liveness/silence.h"
#include "endpoint/operation.h"
#include "endpoint/send/send_log.h"

namespace roceway::endpoint {

class ActiveState;
struct TransportParts;

// Messages and operations start in the order of their submission, and operations end in it. They
// may be submitted before the peer has answered. A connection that is idle, and has no RC queue
// pair, keeps only its idle state.
class Connection {
 public:
  Connection(const TransportParts& parts, const Address& peer, bool introduced);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  [[nodiscard]] bool ready() const noexcept { return idle_state_.readiness.ready() && !failed(); }
  [[nodiscard]] bool failed() const noexcept { return fault() != Fault::kNone; }
  [[nodiscard]] Fault fault() const noexcept;
  // For a connection that has failed: a sentence that names both hosts, the paths, the likely cause
  // and the remedy.
  [[nodiscard]] const std::string& failure() const noexcept;
  // Says that the caller waits for the peer. The connection then fails unless the peer is heard
  // from or found to be stopped. Outstanding operations have that effect by themselves.
  void check() noexcept;
  // The peer is about to end, and gives back its queue pairs. What is left to say goes over UD.
  void on_goodbye() noexcept;

  // Whether a message or an operation would be taken.
  [[nodiscard]] bool has_room() const noexcept;
  // Gives the place of a message of `size` bytes, at most the transport's largest, or null if there
  // is no room for now. The caller writes the message and calls commit(), with no other call in
  // between. The peer's listener gets `id` with the message.
  [[nodiscard]] std::byte* reserve(std::uint8_t id, std::size_t size) noexcept;
  void commit(std::size_t size) noexcept;
  // Like reserve(), for a caller that knows the size only afterwards, and may make other calls
  // meanwhile. The caller writes the message at place_in() the buffer.
  [[nodiscard]] Buffer* reserve_largest() noexcept;
  [[nodiscard]] static std::byte* place_in(const Buffer& buffer) noexcept {
    return buffer.memory.data() + SendLog::kOverhead + kMessageHeaderSize;
  }
  void commit(std::uint8_t id, Buffer& buffer, std::size_t size) noexcept;

  // Prepares an operation whose `local` is `size` bytes of its own, at most the transport's
  // max_copy(). The caller fills the operation in and submits it. Returns null if there is no room
  // for now.
  [[nodiscard]] Operation* prepare(Operation::Kind kind, std::size_t size) noexcept;
  // Prepares an operation on the caller's registered memory.
  [[nodiscard]] Operation* prepare(Operation::Kind kind, MutableBytes memory,
                                   const Registration* registration) noexcept;
  // Prepares a message that is sent from the caller's registered memory, behind a copy of `header`.
  // The operation ends when the peer has had the message.
  [[nodiscard]] Operation* prepare_send(std::uint8_t id, Bytes header, MutableBytes memory,
                                        const Registration* registration) noexcept;
  // Whether a message from prepare_send() would go without a copy, as things stand.
  [[nodiscard]] bool sends_in_place() const noexcept;
  // The caller may have shortened the operation's `local`.
  void submit(Operation& operation) noexcept;

  [[nodiscard]] bool idle() const noexcept;
  // An upper bound of the messages that have been submitted and have not yet left in full.
  [[nodiscard]] std::size_t unsent_messages() const noexcept;
  // Calls back when all that was submitted has ended, which for a message is when the peer's device
  // has it. The connection must not be idle.
  void flush(const Callback& callback) noexcept;
  // The next operation starts only when all before it have ended.
  void fence() noexcept;
  // Asks the peer to acknowledge without delay, so that all that was submitted ends soon.
  void request_ack() noexcept;
  // The callbacks of `owner` are not to be called any more.
  void disown(const void* owner) noexcept;
  // Like disown(), and the operations of `owner` let go of the caller's memory without waiting for
  // the peer. Those of other owners go on. Returns the callbacks that were still to be called.
  std::vector<Callback> cancel(const void* owner) noexcept;
  // Whether a NIC that was told to stop may not have finished what it had begun.
  [[nodiscard]] bool is_stopping() const noexcept;

  // The remaining calls are for the transport. An inactive connection has no active state.
  [[nodiscard]] const IdleState& idle_state() const noexcept { return idle_state_; }
  [[nodiscard]] bool inactive() const noexcept { return !active_state_; }
  [[nodiscard]] ActiveState& active_state() {
    if (!active_state_) [[unlikely]] {
      activate();
    }
    return *active_state_;
  }
  void on_timer(Instant now, Instant due);

 private:
  [[gnu::cold, gnu::noinline]] void activate();

  const TransportParts& parts_;
  IdleState idle_state_;
  std::unique_ptr<ActiveState> active_state_;
};

}  // namespace roceway::endpoint
