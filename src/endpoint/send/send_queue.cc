// How messages and operations enter a sequence and leave it. sequence_issue.cc starts them.
#include "endpoint/send/send_queue.h"

#include <cassert>
#include <utility>

namespace roceway::endpoint {
namespace {

using Kind = Operation::Kind;
using device::CompletionStatus;

}  // namespace

Operation& SendQueue::make(Kind kind) noexcept {
  Operation& operation = *shared_.operations.make();
  operation.kind = kind;
  ++operations_;
  if (kind == Kind::kSend) ++sends_;
  return operation;
}

Operation* SendQueue::prepare(Kind kind, std::size_t size) noexcept {
  Buffer* const buffer = has_room() ? share_.take(size) : nullptr;
  if (buffer == nullptr) [[unlikely]] {
    return nullptr;
  }
  Operation& operation = make(kind);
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
  Operation& operation = make(kind);
  operation.local = memory;
  operation.registration = registration;
  return &operation;
}

// A caller that packs as it goes has to be given a large buffer. What is then held until it is
// delivered should be no larger than it must.
void SendQueue::add_message(std::uint8_t id, Buffer& large, std::size_t size) noexcept {
  if (fence_next_) add_fence();
  std::byte* const place = size <= SendBuffers::kMostPacked ? add_message(id, size) : nullptr;
  if (place == nullptr) {
    return MessageHeader::write_type(log_.append(large, kMessageHeaderSize + size), id, 0);
  }
  copy_bytes(place, large.memory.subspan(SendLog::kOverhead + kMessageHeaderSize, size));
  BufferPool::give_back(large);
}

void SendQueue::append(Operation& operation) noexcept {
  operation.position = log_.end();
  queue_.push_back(operation);
  if (next_ == nullptr) next_ = &operation;
}

void SendQueue::add_fence() noexcept {
  fence_next_ = false;
  append(make(Kind::kFence));
}

void SendQueue::submit(Operation& operation) noexcept {
  if (fence_next_) add_fence();
  append(operation);
}

void SendQueue::flush(const Callback& callback) noexcept {
  Operation& marker = make(Kind::kFlush);
  marker.callback = callback;
  append(marker);
}

void SendQueue::request_ack() noexcept {
  ack_wanted_ = next_ != nullptr || log_.waiting() != 0;
  if (primary_ == nullptr) {
    stream_.request_ack();
  } else if (primary_->ready()) {
    primary_->queue_pair->request_ack();
  }
}

void SendQueue::disown(const void* owner) noexcept {
  for (Operation& operation : queue_) {
    if (operation.callback.owner == owner) operation.callback = {};
  }
}

// A message in the log cannot be taken back, and may tell the peer that the writes and sends before
// it have come. So those go on, from a copy if need be. All that follow the last message are
// dropped.
SendQueue::Cancellation SendQueue::cancel(const void* owner, bool goes_on) noexcept {
  Cancellation result;
  for (Operation& operation : queue_) {
    if (operation.callback.owner != owner) continue;
    const Callback callback = std::exchange(operation.callback, {});
    if (callback.done != nullptr) result.callbacks.push_back(callback);
    if (operation.kind >= Kind::kFlush || is_done(operation)) continue;
    const bool is_send = operation.kind == Kind::kSend;
    const bool borrows = (is_send || operation.buffer == nullptr) && !operation.local.empty();
    Lane* const holder = is_send && primary_ != nullptr && primary_->gathers ? primary_ : operation.lane;
    if (borrows && operation.in_flight && holder != nullptr) result.lanes.push_back(holder);
    operation.cancelled =
        !goes_on || operation.kind == Kind::kRead || operation.position == log_.end();
    if (borrows && !operation.cancelled && !move_to_copy(operation)) {
      operation.cancelled = result.lacks_memory = true;
    }
  }
  return result;
}

bool SendQueue::move_to_copy(Operation& operation) noexcept {
  auto copy = PrivateCopy::of(operation.local, shared_.memory);
  if (!copy) return false;
  operation.local = {copy->pages.get(), operation.local.size()};
  operation.registration = copy->registration.get();
  operation.has_copy = true;
  copies_.emplace(&operation, std::move(*copy));
  return true;
}

void SendQueue::note_landed(Operation& operation) noexcept {
  operation.in_flight = false;
  if (operation.lane != nullptr) --operation.lane->in_flight;
  if (!operation.striped) --on_primary_;
  if (operation.kind == Kind::kWrite) --(operation.striped ? striped_writes_ : writes_on_primary_);
  if (operation.software_rma == nullptr) return;
  --software_rmas_;
  share_.give_back(*std::exchange(operation.software_rma, nullptr));
}

void SendQueue::on_carried(Operation& operation) noexcept {
  if (operation.striped)
    operation.lane->rate.on_carried(shared_.host.now(), operation.local.size());
  note_landed(operation);
  if (operation.kind == Kind::kReply) return shared_.operations.destroy(&operation);
  if (!operation.awaits_reply) request_ack_before(operation);
}

void SendQueue::on_acknowledged(Lane& lane, std::uint32_t count) noexcept {
  assert(count <= lane.messages_in_flight);
  lane.in_flight -= count;
  lane.messages_in_flight -= count;
  // A lane that has lost the lead has had all of its messages delivered.
  const std::uint32_t end = idle_state_.messages_sent - lane.messages_in_flight;
  if (sends_ != 0) land_software_rmas(queue_);
  if (&lane != primary_ || is_acknowledged(end)) return;
  acknowledged_ = end;
  // What the peer's engine has acknowledged lies in the peer's own memory.
  if (lane.rail == kEngineRail) on_delivered(end);
}

bool SendQueue::on_delivered(std::uint32_t count) noexcept {
  if (count - delivered_ - 1 >= idle_state_.messages_sent - delivered_) return false;
  delivered_ = count;
  if (!is_acknowledged(count)) acknowledged_ = count;
  log_.release(count);
  if (primary_ == nullptr) stream_.on_delivered(count);
  if (software_rmas_ != 0) {
    land_software_rmas(replies_);
    land_software_rmas(queue_);
  }
  return true;
}

void SendQueue::land_software_rmas(List<Operation>& list) noexcept {
  for (Operation& operation : list) {
    if (operation.software_rma == nullptr) continue;
    if (ahead_of(operation.number, delivered_) <= 0) return;
    // A NIC that has missed the acknowledgement reads the caller's memory again.
    if (operation.kind == Kind::kSend && primary_ != nullptr && primary_->gathers &&
        idle_state_.messages_sent - operation.number <= primary_->messages_in_flight) {
      return;
    }
    on_carried(operation);
  }
}

// Operations end in order, and an earlier one's acknowledgement may be put off for long.
void SendQueue::request_ack_before(const Operation& done) noexcept {
  if (done.callback.done != nullptr && !has_ended()) request_ack();
}

void SendQueue::stop_awaiting(Operation& operation) noexcept {
  operation.awaits_reply = false;
  bytes_asked_ -= operation.local.size();
  if (operation.is_atomic()) --atomics_;
}

CompletionStatus SendQueue::on_software_rma(const SoftwareRma& software_rma) noexcept {
  const engine::KeyTable& keys = shared_.memory.engine_keys();
  if (software_rma.kind == Kind::kReply) return on_reply(software_rma);
  if (software_rma.kind == Kind::kWrite)
    return software_rma.write(keys) ? CompletionStatus::kOk : CompletionStatus::kRemoteAccess;
  // A read's data is fetched only when its reply can go, so that replies that wait take no buffers.
  const bool is_read = software_rma.kind == Kind::kRead;
  const auto result = !is_read                  ? software_rma.apply(keys)
                      : software_rma.read(keys) ? std::optional{software_rma.operand}
                                                : std::nullopt;
  if (!result) return CompletionStatus::kRemoteAccess;
  Operation& reply = *shared_.operations.make();
  reply.kind = Kind::kReply;
  reply.ticket = software_rma.ticket;
  reply.key[kEngineRail] = software_rma.key;
  reply.remote_address = software_rma.address;
  (is_read ? reply.operand : reply.compare) = *result;
  replies_.push_back(reply);
  return CompletionStatus::kOk;
}

CompletionStatus SendQueue::on_reply(const SoftwareRma& reply) noexcept {
  for (Operation& operation : queue_) {
    if (!operation.awaits_reply || operation.ticket != reply.ticket) continue;
    if (!operation.is_atomic()) {
      if (reply.data.size() != operation.local.size()) break;
      if (!operation.cancelled) copy_bytes(operation.local.data(), reply.data);
    } else if (Writer out{operation.local.data()}; operation.local.size() == 4) {
      out.raw(static_cast<std::uint32_t>(reply.compare));
    } else {
      out.raw(reply.compare);
    }
    stop_awaiting(operation);
    request_ack_before(operation);
    return CompletionStatus::kOk;
  }
  return CompletionStatus::kInvalidRequest;
}

void SendQueue::restart(Operation& operation) noexcept {
  if (operation.in_flight) {
    note_landed(operation);
    ++shared_.counters.replays;
  }
  if (operation.awaits_reply) stop_awaiting(operation);
  operation.started = false;
}

void SendQueue::replay(Lane& lane, Report report) noexcept {
  // A report from before it took the lead is no news, as all earlier messages were delivered.
  on_delivered(report.messages);
  lane.messages_in_flight = 0;
  land_software_rmas(queue_);
  const bool led = primary_ == &lane;
  for (List<Operation>* const list : {&queue_, &replies_}) {
    for (Operation& operation : *list) {
      const bool is_passed = !operation.striped && ahead_of(operation.number, delivered_) > 0;
      if (operation.software_rma != nullptr || operation.kind >= Kind::kFlush) {
        if (led &&
            (operation.software_rma != nullptr || ahead_of(delivered_, operation.number) > 0)) {
          restart(operation);
        }
      } else if (operation.in_flight && operation.lane == &lane) {
        // A write must not be repeated once its target may know of it, and have reused the memory.
        const bool is_served = report.writes != 0 && ahead_of(operation.ticket, report.writes) > 0;
        operation.kind == Kind::kWrite && (is_passed || is_served) ? on_carried(operation)
                                                                   : restart(operation);
      }
    }
  }
  next_ = queue_.front();
  if (!led) return;
  // Nothing has been sent since, so the numbers go on from where the peer has got to.
  shared_.counters.replays += log_.size() - log_.waiting();
  log_.rewind();
  idle_state_.messages_sent = acknowledged_ = delivered_;
  primary_ = nullptr;
}

void SendQueue::abandon() noexcept {
  retire();
  while (!queue_.empty()) end(*queue_.front(), false);
  while (Operation* const reply = replies_.front()) {
    if (reply->software_rma != nullptr) share_.give_back(*reply->software_rma);
    shared_.operations.destroy(reply);
  }
  log_.clear();
}

void SendQueue::end(Operation& operation, bool succeeded) noexcept {
  const Callback callback = operation.callback;
  if (succeeded && callback.unpack != nullptr) {
    callback.unpack(callback.unpack_argument, operation.local.data(), operation.local.size());
  }
  if (next_ == &operation) next_ = queue_.after(operation);
  if (operation.buffer != nullptr) share_.give_back(*operation.buffer);
  if (operation.software_rma != nullptr) share_.give_back(*operation.software_rma);
  if (operation.kind == Kind::kSend) --sends_;
  if (operation.has_copy) [[unlikely]] {
    copies_.erase(&operation);
  }
  shared_.operations.destroy(&operation);
  --operations_;
  if (callback.done != nullptr) callback.done(callback.done_argument, succeeded);
}

}  // namespace roceway::endpoint
