#include "endpoint/send/send_queue.h"

#include <utility>

namespace roceway::endpoint {

using Kind = Operation::Kind;
using State = Operation::State;
using device::CompletionStatus;

Operation* SendQueue::prepare(Kind kind, std::size_t size) noexcept {
  Buffer* const buffer = has_room() ? messages_.buffers().take(size) : nullptr;
  if (buffer == nullptr) [[unlikely]] {
    return nullptr;
  }
  Operation& operation = operations_.make(kind);
  operation.buffer = buffer;
  operation.local = buffer->memory.first(size);
  operation.registration = buffer->registration;
  return &operation;
}

Operation* SendQueue::prepare(Kind kind, MutableBytes memory,
                              const Registration* registration) noexcept {
  if (!has_room()) [[unlikely]] {
    return nullptr;
  }
  Operation& operation = operations_.make(kind);
  operation.local = memory;
  operation.registration = registration;
  return &operation;
}

void SendQueue::add_message(std::uint8_t id, Buffer& large, std::size_t size) noexcept {
  if (fence_next_) add_fence();
  messages_.add(id, large, size);
}

void SendQueue::add_fence() noexcept {
  fence_next_ = false;
  operations_.append(operations_.make(Kind::kFence), messages_.log().end());
}

void SendQueue::submit(Operation& operation) noexcept {
  if (fence_next_) add_fence();
  operations_.append(operation, messages_.log().end());
}

void SendQueue::flush(const Callback& callback) noexcept {
  Operation& marker = operations_.make(Kind::kFlush);
  marker.callback = callback;
  operations_.append(marker, messages_.log().end());
}

void SendQueue::request_ack() noexcept {
  ack_wanted_ = has_unstarted();
  messages_.request_ack();
}

void SendQueue::disown(const void* owner) noexcept {
  for (Operation& operation : operations_) {
    if (operation.callback.owner == owner) operation.callback = {};
  }
}

// A message in the log cannot be taken back, and may tell the peer that the writes and sends before
// it have come. So those operations go on, from a copy if need be. The operations that follow the
// last message are dropped.
SendQueue::Cancellation SendQueue::cancel(const void* owner, bool goes_on) noexcept {
  Cancellation result;
  for (Operation& operation : operations_) {
    if (operation.callback.owner != owner) continue;
    const Callback callback = std::exchange(operation.callback, {});
    if (callback.done != nullptr) result.callbacks.push_back(callback);
    if (operation.kind >= Kind::kFlush || is_done(operation)) continue;
    const bool is_send = operation.kind == Kind::kSend;
    const bool borrows = (is_send || operation.buffer == nullptr) && !operation.local.empty();
    Lane* const holder = is_send && messages_.gathers() ? messages_.primary() : operation.lane;
    if (borrows && operation.is_in_flight() && holder != nullptr) result.lanes.push_back(holder);
    operation.cancelled =
        !goes_on || operation.kind == Kind::kRead || operation.position == messages_.log().end();
    if (borrows && !operation.cancelled && !operations_.move_to_copy(operation, memory_)) {
      operation.cancelled = result.lacks_memory = true;
    }
  }
  return result;
}

void SendQueue::issue() noexcept {
  if ((primary() != active_.primary && !change_primary()) || active_.blocked) return;
  for (Operation& reply : emulator_.replies()) {
    if (!reply.has_started() && !emulator_.start(reply)) return;
  }
  while (has_unstarted()) {
    Operation* const next = operations_.next();
    if (next != nullptr && next->has_started()) {
      operations_.advance();
    } else if (!(next != nullptr && messages_.has_reached(*next) ? start(*next) : start_logged())) {
      return;
    }
  }
  if (ack_wanted_) request_ack();
}

bool SendQueue::change_primary() noexcept {
  if (!ordering_.primary_is_idle() || !messages_.all_delivered()) {
    request_ack();
    return false;
  }
  messages_.set_primary(active_.primary);
  return true;
}

bool SendQueue::start(Operation& operation) noexcept {
  if (operation.cancelled) [[unlikely]] {
    operation.state = State::kLanded;
    return true;
  }
  if (operation.kind >= Kind::kFlush) return start_marker(operation);
  const bool striped = rdma_.is_to_be_striped(operation);
  if (!ordering_.may_start(operation, striped, primary() != nullptr, operations_)) {
    request_ack();
    return false;
  }
  if (operation.needs_nics() && !rdma_.runs_over_nics(striped)) [[unlikely]] {
    operation.state = State::kLanded;
    operations_.whole_of(operation).lacked_nics = true;
    return true;
  }
  if (striped) return rdma_.post_stripes(operation);
  operation.striped = false;
  if (operation.kind == Kind::kSend) return start_send(operation);
  return operation.is_atomic() || primary() == nullptr ? emulator_.start(operation)
                                                       : rdma_.post_chain(operation);
}

// A flush starts at once. A fence starts, and lets later operations start, only when all before it
// has ended.
bool SendQueue::start_marker(Operation& marker) noexcept {
  const std::uint32_t end = messages_.flush_point();
  if (marker.kind == Kind::kFence &&
      (&marker != operations_.front() || !messages_.is_acknowledged(end))) {
    request_ack();
    return false;
  }
  marker.number = end;
  marker.state = State::kLanded;
  return true;
}

bool SendQueue::start_send(Operation& operation) noexcept {
  const Bytes head = operation.buffer->memory.first(operation.operand);
  const bool in_place = messages_.gathers() && !operation.local.empty();
  const Bytes copied = in_place ? Bytes{} : operation.local;
  Buffer* const buffer = messages_.buffers().take(head.size() + copied.size());
  if (buffer == nullptr) return false;
  Writer out{buffer->memory.data()};
  out.bytes(head);
  out.bytes(copied);
  if (operation.callback.done != nullptr) {
    MessageHeader::write_type(buffer->memory.data(), MessageHeader::read(head).id,
                              MessageHeader::kAwaited);
  }
  if (!messages_.start(buffer->memory.first(out.size()), *buffer->registration,
                       in_place ? &operation : nullptr)) {
    messages_.buffers().give_back(*buffer);
    return false;
  }
  ordering_.on_sent_as_message(operation, *buffer, messages_.next_number() - 1);
  return true;
}

template <typename Operations>
void SendQueue::land_delivered(Operations& list) noexcept {
  for (Operation& operation : list) {
    if (operation.message == nullptr) continue;
    if (ahead_of(operation.number, delivered()) <= 0) return;
    // A NIC that has missed the acknowledgement reads the caller's memory again.
    if (operation.kind == Kind::kSend && messages_.gathers() &&
        messages_.next_number() - operation.number <= primary()->in_flight.messages()) {
      return;
    }
    on_carried(operation);
  }
}

void SendQueue::on_carried(Operation& operation) noexcept {
  if (operation.striped) operation.lane->rate.on_carried(env_.host.now(), operation.local.size());
  ordering_.on_landed(operation, messages_.buffers());
  if (operation.kind == Kind::kReply) {
    emulator_.free_reply(operation);
  } else if (!operation.awaits_reply) {
    request_ack_before(operation);
  }
}

void SendQueue::on_acknowledged(Lane& lane, std::uint32_t count) noexcept {
  lane.in_flight.on_messages_acknowledged(count);
  if (operations_.sends() != 0) land_delivered(operations_);
  // What the peer's engine has acknowledged lies in the peer's own memory, and so is delivered.
  if (messages_.on_acknowledged(lane) && !lane.on_nic()) on_delivered(messages_.acknowledged());
}

bool SendQueue::on_delivered(std::uint32_t count) noexcept {
  if (!messages_.on_delivered(count)) return false;
  if (ordering_.any_as_message()) {
    land_delivered(emulator_.replies());
    land_delivered(operations_);
  }
  return true;
}

// Operations end in order, and the acknowledgement of an operation before `done` may be delayed for
// long.
void SendQueue::request_ack_before(const Operation& done) noexcept {
  if (done.callback.done != nullptr && !has_ended()) request_ack();
}

CompletionStatus SendQueue::on_software_rma(const SoftwareRma& rma) noexcept {
  if (rma.kind != Kind::kReply) {
    return emulator_.serve(rma) ? CompletionStatus::kOk : CompletionStatus::kRemoteAccess;
  }
  const Operation* const answered = emulator_.on_reply(rma);
  if (answered == nullptr) return CompletionStatus::kInvalidRequest;
  request_ack_before(*answered);
  return CompletionStatus::kOk;
}

void SendQueue::restart(Operation& operation) noexcept {
  if (operation.is_in_flight()) {
    ordering_.on_landed(operation, messages_.buffers());
    ++env_.counters.replays;
  }
  if (operation.awaits_reply) ordering_.stop_awaiting_reply(operation);
  operation.state = State::kCleared;
}

void SendQueue::replay(Lane& lane, Report report) noexcept {
  // A count from before the lane became the primary is no news, as all earlier messages were
  // delivered.
  on_delivered(report.messages);
  lane.in_flight.forget_messages();
  land_delivered(operations_);
  const bool was_primary = primary() == &lane;
  const auto review = [&](Operation& operation) {
    if (operation.message != nullptr || operation.kind >= Kind::kFlush) {
      if (was_primary &&
          (operation.message != nullptr || ahead_of(delivered(), operation.number) > 0)) {
        restart(operation);
      }
    } else if (operation.is_in_flight() && operation.lane == &lane) {
      // A write must not be repeated once its target may know of it, and have reused the memory.
      const bool is_passed = !operation.striped && ahead_of(operation.number, delivered()) > 0;
      const bool is_served =
          report.writes != 0 && ahead_of(operation.write_number, report.writes) > 0;
      if (operation.kind == Kind::kWrite && (is_passed || is_served)) {
        on_carried(operation);
      } else {
        restart(operation);
      }
    }
  };
  for (Operation& operation : operations_) review(operation);
  for (Operation& reply : emulator_.replies()) review(reply);
  operations_.rewind();
  if (was_primary) env_.counters.replays += messages_.rewind();
}

void SendQueue::abandon() noexcept {
  retire();
  while (Operation* const operation = operations_.front()) operations_.complete(*operation, false);
  while (Operation* const reply = emulator_.replies().front()) emulator_.free_reply(*reply);
  messages_.clear();
}

}  // namespace roceway::endpoint
