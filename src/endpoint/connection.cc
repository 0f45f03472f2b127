#include "endpoint/connection.h"

#include <utility>

namespace roceway::endpoint {
namespace {

// Of the largest buffers. A peer that is stopped must not take them all, and each may have one.
constexpr std::uint32_t kMostLargePerPeer = 64;
constexpr std::size_t kMostLargeInAll = 512;
constexpr std::size_t kLongestChain = 16;

constexpr device::WorkKind work_kind(Operation::Kind kind) noexcept {
  static_assert(static_cast<int>(Operation::Kind::kFetchAdd) ==
                static_cast<int>(device::WorkKind::kFetchAdd));
  return static_cast<device::WorkKind>(kind);
}

}  // namespace

bool Connection::has_room() const noexcept {
  return operations_ < kSendDepth && !shared().large.exhausted() &&
         (large_buffers_ == 0 ||
          (large_buffers_ < kMostLargePerPeer && shared().large.in_use() < kMostLargeInAll));
}

Operation& Connection::make_operation(Operation::Kind kind) noexcept {
  Operation& operation = *shared().operations.make();
  operation.kind = kind;
  operation.connection = this;
  ++operations_;
  return operation;
}

Operation* Connection::prepare(Operation::Kind kind, std::size_t size) noexcept {
  if (!has_room()) return nullptr;
  Buffer* buffer = shared().pool_for(kMessageHeaderSize + size).take();
  if (buffer == nullptr && (buffer = shared().large.take()) == nullptr) [[unlikely]] {
    return nullptr;  // They are all in use, and come back with acknowledgements.
  }
  if (buffer->pool == &shared().large) ++large_buffers_;
  Operation& operation = make_operation(kind);
  operation.buffer = buffer;
  operation.local = buffer->memory.subspan(kMessageHeaderSize, size);
  operation.registration = buffer->registration;
  return &operation;
}

Operation* Connection::prepare(Operation::Kind kind, MutableBytes memory,
                               const Registration* registration) noexcept {
  if (!has_room()) return nullptr;
  Operation& operation = make_operation(kind);
  operation.local = memory;
  operation.registration = registration;
  return &operation;
}

// A caller that packs as it goes has to be given the largest buffer. What is then held until the
// acknowledgement should be no larger than it must.
void Connection::shrink_buffer(Operation& operation) noexcept {
  BufferPool& pool = shared().pool_for(kMessageHeaderSize + operation.local.size());
  Buffer* const smaller = &pool != operation.buffer->pool ? pool.take() : nullptr;
  if (smaller == nullptr) return;
  const MutableBytes moved = smaller->memory.subspan(kMessageHeaderSize, operation.local.size());
  copy_bytes(moved.data(), operation.local);
  release_buffer(operation);
  operation.buffer = smaller;
  operation.local = moved;
  operation.registration = smaller->registration;
}

void Connection::release_buffer(Operation& operation) noexcept {
  if (operation.buffer->pool == &shared().large) --large_buffers_;
  BufferPool::give_back(*operation.buffer);
}

void Connection::submit(Operation& operation, std::uint8_t id) noexcept {
  if (operation.buffer != nullptr) shrink_buffer(operation);
  if (operation.kind == Operation::Kind::kMessage) {
    operation.local = operation.buffer->memory.first(kMessageHeaderSize + operation.local.size());
    Writer header{operation.local.data()};
    header.big_endian<4>(std::uint32_t{id} << 24);
    header.big_endian<4>(messages_sent_++);
  }
  operation.fenced = std::exchange(fence_next_, false);
  if (ready() && waiting_.empty() && !operation.fenced) [[likely]] {
    const device::SendRequest request = request_for(operation);
    operation.posted = queue_pair().post_send({&request, 1}) == 1;
    (operation.posted ? started_ : waiting_).push_back(operation);
  } else {
    waiting_.push_back(operation);
    post_waiting();
  }
  keep_watch();
}

void Connection::flush(const Callback& callback) noexcept {
  Operation& marker = make_operation(Operation::Kind::kFlush);
  marker.callback = callback;
  (waiting_.empty() ? started_ : waiting_).push_back(marker);
  hurry();
}

void Connection::hurry() noexcept {
  hurry_wanted_ = !waiting_.empty();
  if (ready()) queue_pair().hurry();
}

void Connection::on_ready() noexcept { post_waiting(); }

[[gnu::noinline]] void Connection::post_waiting() noexcept {
  if (!ready()) return;
  while (Operation* const operation = waiting_.front()) {
    if (operation->fenced && !started_.empty()) return queue_pair().hurry();
    if (operation->kind == Operation::Kind::kFlush) {
      started_.push_back(*operation);
    } else if (!post_chain()) {
      return;
    }
  }
  if (std::exchange(hurry_wanted_, false)) queue_pair().hurry();
}

// Posts the first that waits and those that may follow it, in one call. Returns whether all fit.
bool Connection::post_chain() noexcept {
  std::vector<device::SendRequest>& chain = shared().chain;
  chain.clear();
  const Operation* next = waiting_.front();
  do {
    chain.push_back(request_for(*next));
    next = waiting_.after(*next);
  } while (next != nullptr && !next->fenced && next->kind != Operation::Kind::kFlush &&
           chain.size() < kLongestChain);
  const std::size_t taken = queue_pair().post_send(chain);
  for (std::size_t i = 0; i < taken; ++i) {
    waiting_.front()->posted = true;
    started_.push_back(*waiting_.front());
  }
  return taken == chain.size();
}

device::SendRequest Connection::request_for(const Operation& operation) const noexcept {
  const Registration* const registration = operation.registration;
  return {.context = const_cast<Operation*>(&operation),
          .kind = work_kind(operation.kind),
          .buffer = operation.local,
          .lkey = registration != nullptr ? registration->regions[rail()].lkey : device::Lkey{},
          .rkey = operation.key[peer_rail()],
          .remote_address = operation.remote_address,
          .operand = operation.operand,
          .compare = operation.compare};
}

void Connection::on_completion(Operation& operation, device::Outcome outcome) noexcept {
  if (outcome == device::Outcome::kOk) [[likely]] {
    note_progress();
  } else {
    fail(Fault::kDevice, device::describe(outcome));
  }
  retire(operation, outcome == device::Outcome::kOk);
  retire_unposted();
  if (!waiting_.empty()) post_waiting();
}

void Connection::retire_unposted() noexcept {
  while (!started_.empty() && !started_.front()->posted) retire(*started_.front(), !failed());
}

void Connection::retire(Operation& operation, bool succeeded) noexcept {
  const Callback callback = operation.callback;
  if (succeeded && callback.unpack != nullptr) {
    callback.unpack(callback.unpack_argument, operation.local.data(), operation.local.size());
  }
  if (operation.buffer != nullptr) release_buffer(operation);
  shared().operations.destroy(&operation);
  --operations_;
  if (callback.done != nullptr) callback.done(callback.done_argument, succeeded);
}

void Connection::abandon() noexcept {
  started_.append(waiting_);
  retire_unposted();
}

void Connection::disown(const void* owner) noexcept {
  for (List<Operation>* const list : {&started_, &waiting_}) {
    for (Operation& operation : *list) {
      if (operation.callback.owner == owner) operation.callback = {};
    }
  }
}

bool Connection::admit(std::uint32_t number) noexcept {
  note_message();
  if (number == messages_received_) [[likely]] {
    ++messages_received_;
    return true;
  }
  // One that is behind was posted again on another queue pair. None can be ahead.
  if (static_cast<std::int32_t>(number - messages_received_) > 0) {
    fail(Fault::kDevice, "a message is missing from the sequence");
  } else {
    ++shared().counters.dropped_duplicate;
  }
  return false;
}

}  // namespace roceway::endpoint
