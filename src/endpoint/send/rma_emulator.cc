#include "endpoint/send/rma_emulator.h"

#include <bit>

namespace roceway::endpoint {

using Kind = Operation::Kind;

bool RmaEmulator::start(Operation& whole) noexcept {
  const bool wants_reply = whole.kind != Kind::kWrite && whole.kind != Kind::kReply;
  if ((wants_reply && !ordering_.may_request_reply()) ||
      (messages_.primary() == nullptr && !messages_.stream().has_room())) {
    return false;
  }
  BufferShare& buffers = messages_.buffers();
  const std::size_t most = buffers.max_copy();
  Operation& operation =
      whole.local.size() > most ? operations_.split(whole, std::bit_floor(most)) : whole;
  SoftwareRma rma{
      .kind = operation.kind,
      .width = static_cast<std::uint8_t>(operation.local.size()),
      .request_id = wants_reply ? next_request_id_ : operation.request_id,
      .key = operation.key[kEngineIndex],
      .address = operation.remote_address,
      .operand = operation.kind == Kind::kRead ? operation.local.size() : operation.operand,
      .compare = operation.compare};
  if (operation.kind == Kind::kWrite) rma.data = operation.local;
  if (operation.kind == Kind::kReply) {
    const auto data = rma.read(keys_);
    access_error_ = !data;
    if (!data) return false;
    rma.data = *data;
  }
  Buffer* const buffer = buffers.take(rma.size());
  if (buffer == nullptr) return false;
  rma.encode(buffer->memory.data());
  if (!messages_.start(buffer->memory.first(rma.size()), *buffer->registration)) {
    buffers.give_back(*buffer);
    return false;
  }
  ordering_.on_sent_as_message(operation, *buffer, messages_.next_number() - 1);
  if (operation.kind == Kind::kWrite && operation.callback.done != nullptr) {
    messages_.stream().request_ack();
  }
  if (wants_reply) {
    operation.request_id = next_request_id_++;
    ordering_.start_awaiting_reply(operation);
  }
  return true;
}

Operation* RmaEmulator::on_reply(const SoftwareRma& reply) noexcept {
  for (Operation& operation : operations_) {
    if (!operation.awaits_reply || operation.request_id != reply.request_id) continue;
    if (!operation.is_atomic()) {
      if (reply.data.size() != operation.local.size()) return nullptr;
      if (!operation.cancelled) copy_bytes(operation.local.data(), reply.data);
    } else if (Writer out{operation.local.data()}; operation.local.size() == 4) {
      out.raw(static_cast<std::uint32_t>(reply.compare));
    } else {
      out.raw(reply.compare);
    }
    ordering_.stop_awaiting_reply(operation);
    return &operation;
  }
  return nullptr;
}

bool RmaEmulator::serve(const SoftwareRma& request) noexcept {
  if (request.kind == Kind::kWrite) return request.write(keys_);
  // A read's data is fetched only when its reply can go, so that replies that wait take no buffers.
  const bool is_read = request.kind == Kind::kRead;
  const auto result = !is_read              ? request.apply(keys_)
                      : request.read(keys_) ? std::optional{request.operand}
                                            : std::nullopt;
  if (!result) return false;
  Operation& reply = *pool_.make();
  reply.kind = Kind::kReply;
  reply.request_id = request.request_id;
  reply.key[kEngineIndex] = request.key;
  reply.remote_address = request.address;
  (is_read ? reply.operand : reply.compare) = *result;
  replies_.push_back(reply);
  return true;
}

void RmaEmulator::free_reply(Operation& reply) noexcept {
  if (reply.message != nullptr) messages_.buffers().give_back(*reply.message);
  pool_.destroy(&reply);
}

}  // namespace roceway::endpoint
