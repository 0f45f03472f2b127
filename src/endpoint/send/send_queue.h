// The messages and operations of one connection, in one order over the stream and all lanes.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "endpoint/memory/private_copy.h"
#include "endpoint/send/send_log.h"
#include "endpoint/operation.h"
#include "endpoint/rc/lanes.h"
#include "endpoint/send/software_rma.h"
#include "endpoint/ud/stream_sender.h"

namespace roceway::endpoint {

// All start in the order of their submission, and operations end in it. All go on one carrier, the
// lead, which changes only when nothing is in flight on it. Only large reads and writes are spread
// over all lanes, and they wait for what they must not overtake.
//
// Two watermarks stand for the messages' completions. One is *acknowledged* when the peer's device
// has it, which ends a flush. It is *delivered* when the peer has counted it, and is kept until
// then, since a NIC may fail with messages that its host has not seen.
class SendQueue {
 public:
  struct Cancellation {
    std::vector<Callback> callbacks;
    std::vector<Lane*> lanes;   // They still hold the caller's memory, and must be closed.
    bool lacks_memory = false;  // For a copy, so nothing more may start.
  };

  SendQueue(Shared& shared, IdleState& idle_state, StreamSender& stream) noexcept
      : shared_{shared}, idle_state_{idle_state}, stream_{stream} {}

  [[nodiscard]] bool idle() const noexcept {
    return operations_ == 0 &&
           (log_.size() == 0 || (log_.waiting() == 0 && is_acknowledged(end_of_log_)));
  }
  [[nodiscard]] bool has_work() const noexcept {
    const Operation* const reply = replies_.back();
    return !idle() || (reply != nullptr && !(reply->started && is_acknowledged(reply->number + 1)));
  }
  // Whether issue() may have something to do.
  [[nodiscard]] bool has_waiting() const noexcept {
    return next_ != nullptr || log_.waiting() != 0 || primary_ != active_.primary || !replies_.empty();
  }
  [[nodiscard]] bool has_room() const noexcept {
    return operations_ + log_.size() < Lane::kDepth && share_.has_room();
  }
  [[nodiscard]] const Lane* primary() const noexcept { return primary_; }
  [[nodiscard]] std::uint32_t delivered() const noexcept { return delivered_; }
  // The messages that are acknowledged, and not known to be delivered.
  [[nodiscard]] std::uint32_t unconfirmed() const noexcept { return acknowledged_ - delivered_; }
  // Whether the peer should be asked for its count, as something waits for it or soon will.
  [[nodiscard]] bool needs_count() const noexcept {
    return unconfirmed() != 0 && (unconfirmed() >= Lane::kDepth / 4 || share_.is_quarter_used() ||
                                  !has_room() || primary_ != active_.primary);
  }

  // As Connection's.
  [[nodiscard]] std::size_t unsent_messages() const noexcept {
    const std::size_t waiting = log_.waiting() != 0 ? log_.waiting() + sends_ : 0;
    if (primary_ != nullptr) return waiting + (primary_->ready() ? primary_->queue_pair->unsent() : 0);
    // Any that are not yet delivered may be among the datagrams for which the socket had no room.
    return shared_.port.socket->writable() ? waiting + stream_.unsent() : log_.size() + sends_;
  }
  [[nodiscard]] std::byte* add_message(std::uint8_t id, std::size_t size) noexcept {
    if (fence_next_) [[unlikely]] {
      add_fence();
    }
    std::byte* const message = log_.append(kMessageHeaderSize + size);
    if (message == nullptr) [[unlikely]] {
      return nullptr;
    }
    MessageHeader::write_type(message, id, 0);
    return message + kMessageHeaderSize;
  }
  void add_message(std::uint8_t id, Buffer& large, std::size_t size) noexcept;
  // For a message that was just added. Returns whether a queue pair has it. Else issue() is to
  // follow.
  [[nodiscard]] bool start_added() noexcept {
    return next_ == nullptr && primary_ != nullptr && primary_ == active_.primary && start_logged() &&
           log_.waiting() == 0;
  }
  [[nodiscard]] Operation* prepare(Operation::Kind kind, std::size_t size) noexcept;
  [[nodiscard]] Operation* prepare(Operation::Kind kind, MutableBytes memory,
                                   const Registration* registration) noexcept;
  // issue() is to follow these two.
  void submit(Operation& operation) noexcept;
  void flush(const Callback& callback) noexcept;
  void fence() noexcept { fence_next_ = true; }
  void request_ack() noexcept;
  void disown(const void* owner) noexcept;
  // Unless the connection `goes_on`, nothing is copied.
  [[nodiscard]] Cancellation cancel(const void* owner, bool goes_on) noexcept;

  void set_active_lanes(const ActiveLanes& active) noexcept { active_ = active; }
  // Starts all that may. It calls nobody back.
  void issue() noexcept;
  // A lane's device has carried it out.
  void on_carried(Operation& operation) noexcept;
  // The peer's device has `count` more of the messages on `lane`.
  void on_acknowledged(Lane& lane, std::uint32_t count) noexcept;
  // The peer has had all messages before `count`. Returns whether that is news.
  bool on_delivered(std::uint32_t count) noexcept;
  // Returns kOk, or what is wrong with it.
  [[nodiscard]] device::CompletionStatus on_software_rma(const SoftwareRma& software_rma) noexcept;
  // What it did not deliver is to start again.
  void replay(Lane& lane, Report report) noexcept;
  // A reply that could not be made after all, as its memory has gone.
  [[nodiscard]] bool take_refusal() noexcept { return std::exchange(refused_, false); }

  [[nodiscard]] bool has_ended() const noexcept {
    return !queue_.empty() && is_done(*queue_.front());
  }
  // Both call back. The second ends all, once no device can touch their memory.
  void retire() noexcept {
    while (has_ended()) end(*queue_.front(), !queue_.front()->lacked_nics);
  }
  void abandon() noexcept;

 private:
  // All messages before `end`.
  [[nodiscard]] bool is_acknowledged(std::uint32_t end) const noexcept {
    return ahead_of(end, acknowledged_) >= 0;
  }
  [[nodiscard]] bool is_done(const Operation& operation) const noexcept {
    return operation.started && !operation.in_flight && !operation.awaits_reply &&
           (operation.kind < Operation::Kind::kFlush || is_acknowledged(operation.number));
  }
  [[nodiscard]] Operation& make(Operation::Kind kind) noexcept;
  void append(Operation& operation) noexcept;
  void add_fence() noexcept;
  [[nodiscard]] bool move_to_copy(Operation& operation) noexcept;
  void end(Operation& operation, bool succeeded) noexcept;

  [[nodiscard]] bool change_primary() noexcept;
  // Each returns whether it got anywhere.
  [[nodiscard]] bool start_logged() noexcept;
  [[nodiscard]] bool start_next() noexcept;
  [[nodiscard]] bool start_software_rma(Operation& operation) noexcept;
  [[nodiscard]] bool start_send(Operation& operation) noexcept;
  // With `tail`, the message goes on in the memory of that operation.
  [[nodiscard]] bool start_message(MutableBytes message, const Registration& registration,
                                   const Operation* tail = nullptr) noexcept;
  // The operation stands or falls with the message that has just started from `buffer`.
  void note_started_as_message(Operation& operation, Buffer& buffer) noexcept;
  [[nodiscard]] bool start_chain(Operation& first) noexcept;
  [[nodiscard]] bool start_stripes(Operation& operation) noexcept;
  [[nodiscard]] bool is_next(const Operation& operation) const noexcept {
    return ahead_of(operation.position, log_.position()) >= 0;
  }
  [[nodiscard]] bool is_to_be_striped(const Operation& operation) const noexcept;
  [[nodiscard]] bool runs_over_nics(bool striped) const noexcept;
  [[gnu::cold]] void fail_for_lack_of_nics(Operation& part) noexcept;
  [[nodiscard]] bool may_start(const Operation& operation, bool striped) const noexcept;
  // Splits the first `size` bytes off as an operation before it, unless they are all.
  [[nodiscard]] Operation& split(Operation& operation, std::size_t size) noexcept;
  [[nodiscard]] static device::SendRequest request_for(Operation& operation,
                                                       const Lane& lane) noexcept;
  // `lane` is null for one that goes as a message.
  void note_started(Operation& operation, Lane* lane) noexcept;
  void note_landed(Operation& operation) noexcept;
  void land_software_rmas(List<Operation>& list) noexcept;
  void restart(Operation& operation) noexcept;
  void request_ack_before(const Operation& done) noexcept;
  void stop_awaiting(Operation& operation) noexcept;
  [[nodiscard]] device::CompletionStatus on_reply(const SoftwareRma& reply) noexcept;

  Shared& shared_;
  IdleState& idle_state_;
  StreamSender& stream_;
  BufferShare share_{shared_.buffers};
  SendLog log_{share_};
  // delivered_ <= acknowledged_ <= IdleState::messages_sent, on the circle.
  std::uint32_t delivered_ = idle_state_.messages_sent;
  std::uint32_t acknowledged_ = delivered_;
  std::uint32_t end_of_log_ = 0;  // The number after that of the last to start from the log.
  List<Operation> queue_;
  Operation* next_ = nullptr;  // None before it has yet to start.
  // They pass all that waits, or two peers that each wait for one would wait for ever.
  List<Operation> replies_;
  std::map<const Operation*, PrivateCopy> copies_;

  Lane* primary_ = nullptr;
  ActiveLanes active_;
  bool fence_next_ = false;
  bool ack_wanted_ = false;  // For what is still waiting.
  bool refused_ = false;
  std::uint32_t operations_ = 0;
  std::uint32_t sends_ = 0;  // Those of them that are messages.
  std::uint32_t next_ticket_ = kFirstNumber;
  // Operations in flight.
  std::uint32_t on_primary_ = 0;
  std::uint32_t software_rmas_ = 0;
  std::uint32_t writes_on_primary_ = 0;
  std::uint32_t striped_writes_ = 0;
  // Whose replies are awaited.
  std::uint32_t atomics_ = 0;
  std::size_t bytes_asked_ = 0;
};

}  // namespace roceway::endpoint
