// The messages and operations of one connection, in one order over the UD stream and all lanes.
#pragma once

#include <cstdint>
#include <vector>

#include "endpoint/send/rdma_issuer.h"
#include "endpoint/send/rma_emulator.h"

namespace roceway::endpoint {

// Messages and operations start in the order of their submission, and operations end in it. All go
// on the primary lane, or on the UD stream while there is none, and that choice changes only when
// nothing is in flight. Only large reads and writes are striped over all active lanes, and they
// wait for what they must not overtake.
class SendQueue {
 public:
  struct Cancellation {
    std::vector<Callback> callbacks;
    std::vector<Lane*> lanes;   // These lanes still hold the caller's memory, and must be closed.
    bool lacks_memory = false;  // A private copy could not be made, so nothing more may start.
  };

  SendQueue(const Environment& environment, Memory& memory, SendBuffers& buffers,
            Pool<Operation>& pool, std::vector<device::SendRequest>& chain, engine::Socket& socket,
            MessageCounts& counts, StreamSender& stream) noexcept
      : env_{environment},
        memory_{memory},
        socket_{socket},
        messages_{buffers, counts, stream},
        operations_{pool, messages_.buffers()},
        rdma_{environment, chain, active_, messages_, operations_, ordering_},
        emulator_{memory.engine_keys(), pool, messages_, operations_, ordering_} {}

  [[nodiscard]] bool idle() const noexcept {
    return operations_.size() == 0 && messages_.log_is_flushed();
  }
  // Whether anything is outstanding, including replies to the peer's software RMAs.
  [[nodiscard]] bool has_work() const noexcept {
    const Operation* const reply = emulator_.replies().back();
    return !idle() || (reply != nullptr &&
                       !(reply->has_started() && messages_.is_acknowledged(reply->number + 1)));
  }
  // Whether issue() may have work.
  [[nodiscard]] bool has_waiting() const noexcept {
    return has_unstarted() || primary() != active_.primary || !emulator_.replies().empty();
  }
  [[nodiscard]] bool has_room() const noexcept {
    return operations_.size() + messages_.log().size() < Lane::kDepth &&
           messages_.buffers().has_room();
  }
  [[nodiscard]] std::size_t max_message() const noexcept {
    return messages_.buffers().max_message();
  }
  [[nodiscard]] const Lane* primary() const noexcept { return messages_.primary(); }
  [[nodiscard]] std::uint32_t delivered() const noexcept { return messages_.delivered(); }
  // The number of messages that are acknowledged, and not known to be delivered.
  [[nodiscard]] std::uint32_t unconfirmed() const noexcept {
    return messages_.acknowledged() - delivered();
  }
  // Whether the peer should be asked for its count of delivered messages, as a message, a buffer or
  // a change of lanes waits for that count or soon will.
  [[nodiscard]] bool needs_count() const noexcept {
    return unconfirmed() != 0 &&
           (unconfirmed() >= Lane::kDepth / 4 || messages_.buffers().is_quarter_used() ||
            !has_room() || primary() != active_.primary);
  }

  // Connection describes the calls from here to cancel().
  [[nodiscard]] std::size_t unsent_messages() const noexcept {
    const SendLog& log = messages_.log();
    const std::size_t waiting = log.waiting() != 0 ? log.waiting() + operations_.sends() : 0;
    if (const Lane* const lane = primary())
      return waiting + (lane->ready() ? lane->queue_pair()->unsent() : 0);
    // Any undelivered message may be among the datagrams for which the socket had no room.
    return socket_.writable() ? waiting + messages_.stream().unsent()
                              : log.size() + operations_.sends();
  }
  [[nodiscard]] std::byte* add_message(std::uint8_t id, std::size_t size) noexcept {
    if (fence_next_) [[unlikely]] {
      add_fence();
    }
    return messages_.add(id, size);
  }
  void add_message(std::uint8_t id, Buffer& large, std::size_t size) noexcept;
  [[nodiscard]] Operation* prepare(Operation::Kind kind, std::size_t size) noexcept;
  [[nodiscard]] Operation* prepare(Operation::Kind kind, MutableBytes memory,
                                   const Registration* registration) noexcept;
  // The caller follows submit() and flush() with issue().
  void submit(Operation& operation) noexcept;
  void flush(const Callback& callback) noexcept;
  void fence() noexcept { fence_next_ = true; }
  void request_ack() noexcept;
  void disown(const void* owner) noexcept;
  // Unless the connection `goes_on`, nothing is copied.
  [[nodiscard]] Cancellation cancel(const void* owner, bool goes_on) noexcept;

  void set_active_lanes(const ActiveLanes& active) noexcept { active_ = active; }
  // The fast path for a message that was just added. Returns whether a queue pair has taken it. If
  // not, the caller follows with issue().
  [[nodiscard]] bool start_added() noexcept {
    return operations_.next() == nullptr && primary() != nullptr && primary() == active_.primary &&
           start_logged() && messages_.log().waiting() == 0;
  }
  // Starts all messages and operations that may start, and makes no callback.
  void issue() noexcept;

  // A lane's device has carried `operation` out, or the peer has counted the message that stands
  // for it.
  void on_carried(Operation& operation) noexcept;
  // The peer's device has `count` more of the messages on `lane`.
  void on_acknowledged(Lane& lane, std::uint32_t count) noexcept;
  // The peer has had all messages before `count`. Returns whether the count is news.
  bool on_delivered(std::uint32_t count) noexcept;
  // Returns kOk, or what is wrong with the request or the reply.
  [[nodiscard]] device::CompletionStatus on_software_rma(const SoftwareRma& rma) noexcept;
  [[nodiscard]] bool take_access_error() noexcept { return emulator_.take_access_error(); }
  // Arranges for all that the closed `lane` did not deliver, by the peer's `report`, to start
  // again.
  void replay(Lane& lane, Report report) noexcept;

  [[nodiscard]] bool has_ended() const noexcept {
    const Operation* const first = operations_.front();
    return first != nullptr && is_done(*first);
  }
  // Calls back for the operations that have ended.
  void retire() noexcept {
    while (has_ended())
      operations_.complete(*operations_.front(), !operations_.front()->lacked_nics);
  }
  // Like retire(), and then fails all other operations. No device may be able to touch their
  // memory.
  void abandon() noexcept;

 private:
  [[nodiscard]] bool has_unstarted() const noexcept {
    return operations_.next() != nullptr || messages_.log().waiting() != 0;
  }
  [[nodiscard]] bool is_done(const Operation& operation) const noexcept {
    return operation.state == Operation::State::kLanded && !operation.awaits_reply &&
           (operation.kind < Operation::Kind::kFlush ||
            messages_.is_acknowledged(operation.number));
  }
  void add_fence() noexcept;

  // The calls from here to start_send() return false if the work must wait.
  [[nodiscard]] bool change_primary() noexcept;
  [[nodiscard]] bool start_logged() noexcept {
    return ordering_.messages_may_start() && messages_.start_logged();
  }
  [[nodiscard]] bool start(Operation& operation) noexcept;
  [[nodiscard]] bool start_marker(Operation& marker) noexcept;
  [[nodiscard]] bool start_send(Operation& operation) noexcept;

  // Lands the operations of `list` whose messages have been delivered.
  template <typename Operations>
  void land_delivered(Operations& list) noexcept;
  void request_ack_before(const Operation& done) noexcept;
  void restart(Operation& operation) noexcept;

  const Environment& env_;
  Memory& memory_;
  engine::Socket& socket_;
  MessageSender messages_;
  OperationList operations_;
  Ordering ordering_;
  ActiveLanes active_;
  bool fence_next_ = false;
  // An acknowledgement is to be requested once all that waits has started.
  bool ack_wanted_ = false;
  RdmaIssuer rdma_;
  RmaEmulator emulator_;
};

}  // namespace roceway::endpoint
