#include "endpoint/connection.h"

#include <cassert>
#include <utility>

#include "endpoint/active_state.h"

namespace roceway::endpoint {

Connection::Connection(const TransportParts& parts, const Address& peer, bool introduced)
    : parts_{parts},
      idle_state_{.peer = {&parts.hosts.intern(peer, introduced), peer.token, peer.control_qpn,
                           peer.port}} {}

Connection::~Connection() = default;

void Connection::activate() {
  active_state_ = std::make_unique<ActiveState>(*this, parts_, idle_state_);
}

void Connection::on_timer(Instant now, Instant due) {
  if (active_state_ && !active_state_->on_timer(now, due)) active_state_.reset();
}

Fault Connection::fault() const noexcept {
  return active_state_ ? active_state_->fault() : Fault::kNone;
}

const std::string& Connection::failure() const noexcept { return active_state_->failure(); }

void Connection::check() noexcept { active_state().check(); }

void Connection::on_goodbye() noexcept {
  if (active_state_) active_state_->on_goodbye();
}

bool Connection::has_room() const noexcept {
  return active_state_ ? active_state_->send_queue().has_room()
                       : !parts_.send_buffers.large.exhausted();
}

std::byte* Connection::reserve(std::uint8_t id, std::size_t size) noexcept {
  SendQueue& send_queue = active_state().send_queue();
  assert(size <= send_queue.max_message());
  std::byte* const place = send_queue.has_room() ? send_queue.add_message(id, size) : nullptr;
  if (place == nullptr) request_ack();  // Room comes back with acknowledgements.
  return place;
}

void Connection::commit(std::size_t size) noexcept { active_state_->send_added(size); }

Buffer* Connection::reserve_largest() noexcept {
  Buffer* const buffer = has_room() ? parts_.send_buffers.large.take() : nullptr;
  if (buffer == nullptr) request_ack();
  return buffer;
}

void Connection::commit(std::uint8_t id, Buffer& buffer, std::size_t size) noexcept {
  active_state().send_queue().add_message(id, buffer, size);
  commit(size);
}

Operation* Connection::prepare(Operation::Kind kind, std::size_t size) noexcept {
  Operation* const operation = active_state().send_queue().prepare(kind, size);
  if (operation == nullptr) request_ack();
  return operation;
}

Operation* Connection::prepare(Operation::Kind kind, MutableBytes memory,
                               const Registration* registration) noexcept {
  Operation* const operation = active_state().send_queue().prepare(kind, memory, registration);
  if (operation == nullptr) request_ack();
  return operation;
}

Operation* Connection::prepare_send(std::uint8_t id, Bytes header, MutableBytes memory,
                                    const Registration* registration) noexcept {
  Operation* const operation = prepare(Operation::Kind::kSend, kMessageHeaderSize + header.size());
  if (operation == nullptr) return nullptr;
  MessageHeader::write_type(operation->local.data(), id, MessageHeader::kForListener);
  copy_bytes(operation->local.data() + kMessageHeaderSize, header);
  operation->operand = std::exchange(operation->local, memory).size();
  operation->registration = registration;
  return operation;
}

bool Connection::sends_in_place() const noexcept {
  const Lane* const primary = active_state_ ? active_state_->send_queue().primary() : nullptr;
  return primary != nullptr && primary->gathers;
}

void Connection::submit(Operation& operation) noexcept {
  const std::size_t size = operation.local.size();
  active_state_->send_queue().submit(operation);
  active_state_->on_submitted(size);
}

bool Connection::idle() const noexcept {
  return !active_state_ || active_state_->send_queue().idle();
}

std::size_t Connection::unsent_messages() const noexcept {
  return active_state_ ? active_state_->send_queue().unsent_messages() : 0;
}

void Connection::flush(const Callback& callback) noexcept {
  active_state_->send_queue().flush(callback);
  active_state_->on_flush();
}

void Connection::fence() noexcept {
  if (active_state_) active_state_->send_queue().fence();
}

void Connection::request_ack() noexcept {
  if (active_state_) active_state_->request_ack();
}

std::vector<Callback> Connection::cancel(const void* owner) noexcept {
  return active_state_ ? active_state_->cancel(owner) : std::vector<Callback>{};
}

bool Connection::is_stopping() const noexcept {
  return active_state_ && active_state_->is_stopping();
}

void Connection::disown(const void* owner) noexcept {
  if (active_state_) active_state_->send_queue().disown(owner);
}

}  // namespace roceway::endpoint
