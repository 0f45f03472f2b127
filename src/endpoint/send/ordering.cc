#include "endpoint/send/ordering.h"

#include <cassert>
#include <utility>

namespace roceway::endpoint {
namespace {

using Kind = Operation::Kind;

bool overlap(const Operation& a, const Operation& b) noexcept {
  return a.remote_address < b.remote_address + b.local.size() &&
         b.remote_address < a.remote_address + a.local.size();
}

}  // namespace

bool Ordering::may_start(const Operation& operation, bool striped, bool on_rc,
                         const OperationList& list) const noexcept {
  if (operation.is_cleared()) return true;
  // A device carries out a read or a write at once, and an atomic waits for the processor.
  if (atomics_ != 0 && on_rc && operation.is_transfer()) return false;
  if (striped && writes_on_primary_ != 0) return false;
  if (striped_writes_ == 0) return true;
  if (!striped || operation.kind != Kind::kWrite) return false;
  for (const Operation* other = list.front(); other != &operation; other = list.after(*other)) {
    if (other->is_in_flight() && other->kind == Kind::kWrite && overlap(*other, operation))
      return false;
  }
  return true;
}

void Ordering::on_started(Operation& operation, Lane* lane, std::uint32_t number) noexcept {
  operation.state = Operation::State::kInFlight;
  operation.lane = lane;
  operation.number = number;
  if (!operation.striped) ++on_primary_;
  if (operation.kind == Kind::kWrite) ++(operation.striped ? striped_writes_ : writes_on_primary_);
}

void Ordering::on_posted(Operation& operation, Lane& lane, std::uint32_t next_number) noexcept {
  on_started(operation, &lane, next_number);
  if (operation.kind == Kind::kWrite) operation.write_number = lane.in_flight.take_write_number();
  lane.in_flight.on_transfer_posted();
  lane.path.status->bytes += operation.local.size();
}

void Ordering::on_sent_as_message(Operation& operation, Buffer& buffer,
                                  std::uint32_t number) noexcept {
  on_started(operation, nullptr, number);
  operation.message = &buffer;
  ++as_messages_;
}

void Ordering::on_landed(Operation& operation, BufferShare& buffers) noexcept {
  operation.state = Operation::State::kLanded;
  if (operation.lane != nullptr) operation.lane->in_flight.on_transfer_landed();
  if (!operation.striped) --on_primary_;
  if (operation.kind == Kind::kWrite) --(operation.striped ? striped_writes_ : writes_on_primary_);
  if (operation.message == nullptr) return;
  assert(as_messages_ != 0);
  --as_messages_;
  buffers.give_back(*std::exchange(operation.message, nullptr));
}

void Ordering::start_awaiting_reply(Operation& operation) noexcept {
  operation.awaits_reply = true;
  bytes_requested_ += operation.local.size();
  if (operation.is_atomic()) ++atomics_;
}

void Ordering::stop_awaiting_reply(Operation& operation) noexcept {
  assert(operation.awaits_reply);
  operation.awaits_reply = false;
  bytes_requested_ -= operation.local.size();
  if (operation.is_atomic()) --atomics_;
}

}  // namespace roceway::endpoint
