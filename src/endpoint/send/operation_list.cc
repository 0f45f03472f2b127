#include "endpoint/send/operation_list.h"

#include <cassert>

namespace roceway::endpoint {

Operation& OperationList::make(Operation::Kind kind) noexcept {
  Operation& operation = *pool_.make();
  operation.kind = kind;
  ++size_;
  if (kind == Operation::Kind::kSend) ++sends_;
  return operation;
}

void OperationList::append(Operation& operation, std::uint32_t position) noexcept {
  operation.position = position;
  list_.push_back(operation);
  if (next_ == nullptr) next_ = &operation;
}

Operation& OperationList::split(Operation& operation, std::size_t size) noexcept {
  assert(size <= operation.local.size());
  operation.state = Operation::State::kCleared;
  if (size == operation.local.size()) return operation;
  Operation& part = make(operation.kind);
  part.state = Operation::State::kCleared;
  part.striped = operation.striped;
  part.position = operation.position;
  part.local = operation.local.first(size);
  part.registration = operation.registration;
  part.key = operation.key;
  part.callback.owner = operation.callback.owner;
  part.remote_address = operation.remote_address;
  operation.local = operation.local.subspan(size);
  operation.remote_address += size;
  List<Operation>::insert_before(operation, part);
  if (next_ == &operation) next_ = &part;
  return part;
}

// The parts that were split from an operation stand right before that operation, and have no
// callback.
Operation& OperationList::whole_of(Operation& part) const noexcept {
  Operation* whole = &part;
  while (whole->callback.done == nullptr && after(*whole) != nullptr) whole = after(*whole);
  return *whole;
}

bool OperationList::move_to_copy(Operation& operation, Memory& memory) noexcept {
  auto copy = PrivateCopy::of(operation.local, memory);
  if (!copy) return false;
  operation.local = {copy->pages.get(), operation.local.size()};
  operation.registration = copy->registration.get();
  operation.has_copy = true;
  copies_.emplace(&operation, std::move(*copy));
  return true;
}

void OperationList::complete(Operation& operation, bool succeeded) noexcept {
  const Callback callback = operation.callback;
  if (succeeded && callback.unpack != nullptr) {
    callback.unpack(callback.unpack_argument, operation.local.data(), operation.local.size());
  }
  if (next_ == &operation) advance();
  if (operation.buffer != nullptr) buffers_.give_back(*operation.buffer);
  if (operation.message != nullptr) buffers_.give_back(*operation.message);
  if (operation.kind == Operation::Kind::kSend) --sends_;
  if (operation.has_copy) [[unlikely]] {
    copies_.erase(&operation);
  }
  pool_.destroy(&operation);
  --size_;
  if (callback.done != nullptr) callback.done(callback.done_argument, succeeded);
}

}  // namespace roceway::endpoint
