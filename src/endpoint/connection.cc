#include "endpoint/connection.h"

#include <cassert>
#include <utility>

#include "endpoint/session.h"

namespace roceway::endpoint {

Connection::Connection(Shared& shared, const Address& peer, bool introduced)
    : shared_{shared},
      standing_{&shared.intern(peer, introduced), peer.token, peer.control_qpn, peer.port} {}

Connection::~Connection() = default;

void Connection::wake() { session_ = std::make_unique<Session>(*this, shared_, standing_); }

void Connection::on_timer(Instant now, Instant due) {
  if (session_ && !session_->on_timer(now, due)) session_.reset();
}

Fault Connection::fault() const noexcept { return session_ ? session_->fault() : Fault::kNone; }

const std::string& Connection::failure() const noexcept { return session_->failure(); }

void Connection::check() noexcept { session().check(); }

void Connection::on_goodbye() noexcept {
  if (session_) session_->on_goodbye();
}

bool Connection::has_room() const noexcept {
  return session_ ? session_->sequence().has_room() : !shared_.buffers.large.exhausted();
}

std::byte* Connection::reserve(std::uint8_t id, std::size_t size) noexcept {
  assert(size <= shared_.buffers.max_message);
  Sequence& sequence = session().sequence();
  std::byte* const place = sequence.has_room() ? sequence.add_message(id, size) : nullptr;
  if (place == nullptr) hurry();  // Room comes back with acknowledgements.
  return place;
}

void Connection::commit(std::size_t size) noexcept { session_->send_added(size); }

Buffer* Connection::reserve_largest() noexcept {
  Buffer* const buffer = has_room() ? shared_.buffers.large.take() : nullptr;
  if (buffer == nullptr) hurry();
  return buffer;
}

void Connection::commit(std::uint8_t id, Buffer& buffer, std::size_t size) noexcept {
  session().sequence().add_message(id, buffer, size);
  commit(size);
}

Operation* Connection::prepare(Operation::Kind kind, std::size_t size) noexcept {
  Operation* const operation = session().sequence().prepare(kind, size);
  if (operation == nullptr) hurry();
  return operation;
}

Operation* Connection::prepare(Operation::Kind kind, MutableBytes memory,
                               const Registration* registration) noexcept {
  Operation* const operation = session().sequence().prepare(kind, memory, registration);
  if (operation == nullptr) hurry();
  return operation;
}

Operation* Connection::prepare_send(std::uint8_t id, Bytes header, MutableBytes memory,
                                    const Registration* registration) noexcept {
  Operation* const operation = prepare(Operation::Kind::kSend, kMessageHeaderSize + header.size());
  if (operation == nullptr) return nullptr;
  MessageHeader::write_type(operation->local.data(), id, 0);
  copy_bytes(operation->local.data() + kMessageHeaderSize, header);
  operation->operand = std::exchange(operation->local, memory).size();
  operation->registration = registration;
  return operation;
}

bool Connection::sends_in_place() const noexcept {
  const Lane* const lead = session_ ? session_->sequence().lead() : nullptr;
  return lead != nullptr && lead->gathers;
}

void Connection::submit(Operation& operation) noexcept {
  const std::size_t size = operation.local.size();
  session_->sequence().submit(operation);
  session_->on_submitted(size);
}

bool Connection::idle() const noexcept { return !session_ || session_->sequence().idle(); }

std::size_t Connection::unsent_messages() const noexcept {
  return session_ ? session_->sequence().unsent_messages() : 0;
}

void Connection::flush(const Callback& callback) noexcept {
  session_->sequence().flush(callback);
  session_->on_flush();
}

void Connection::fence() noexcept {
  if (session_) session_->sequence().fence();
}

void Connection::hurry() noexcept {
  if (session_) session_->hurry();
}

std::vector<Callback> Connection::cancel(const void* owner) noexcept {
  return session_ ? session_->cancel(owner) : std::vector<Callback>{};
}

bool Connection::is_stopping() const noexcept { return session_ && session_->is_stopping(); }

void Connection::disown(const void* owner) noexcept {
  if (session_) session_->sequence().disown(owner);
}

}  // namespace roceway::endpoint
