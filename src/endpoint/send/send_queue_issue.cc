// Starting messages and operations: on the lead, as software RMAs, or in stripes.
#include <algorithm>
#include <bit>

#include "endpoint/send/send_queue.h"

namespace roceway::endpoint {
namespace {

using Kind = Operation::Kind;

constexpr std::size_t kLongestChain = 16;
// By software RMAs whose replies are awaited.
constexpr std::size_t kMostAsked = std::size_t{256} << 10;

constexpr bool is_transfer(const Operation& operation) noexcept {
  return operation.kind == Kind::kWrite || operation.kind == Kind::kRead;
}

bool overlap(const Operation& a, const Operation& b) noexcept {
  return a.remote_address < b.remote_address + b.local.size() &&
         b.remote_address < a.remote_address + a.local.size();
}

}  // namespace

bool SendQueue::change_primary() noexcept {
  if (on_primary_ != 0 || delivered_ != idle_state_.messages_sent) {
    request_ack();
    return false;
  }
  primary_ = active_.primary;
  return true;
}

void SendQueue::issue() noexcept {
  if ((primary_ != active_.primary && !change_primary()) || active_.held) return;
  for (Operation& reply : replies_) {
    if (!reply.started && !start_software_rma(reply)) return;
  }
  while (next_ != nullptr || log_.waiting() != 0) {
    if (next_ != nullptr && next_->started) {
      next_ = queue_.after(*next_);
    } else if (!(next_ != nullptr && is_next(*next_) ? start_next() : start_logged())) {
      return;
    }
  }
  if (ack_wanted_) request_ack();
}

bool SendQueue::start_logged() noexcept {
  // A message may tell its receiver of the writes before it.
  if (striped_writes_ != 0 || !start_message(log_.next(), log_.registration())) return false;
  end_of_log_ = idle_state_.messages_sent;
  log_.on_started(end_of_log_ - 1);
  return true;
}

bool SendQueue::is_to_be_striped(const Operation& operation) const noexcept {
  if (active_.stripe_count < 2 || !is_transfer(operation) || operation.buffer != nullptr) {
    return false;
  }
  // One that was begun in order must go on so.
  return operation.cleared ? operation.striped : operation.local.size() >= kSmallestStriped;
}

bool SendQueue::may_start(const Operation& operation, bool striped) const noexcept {
  if (operation.cleared || operation.kind == Kind::kFlush) return true;
  if (operation.kind == Kind::kFence) {
    return &operation == queue_.front() &&
           (log_.size() == log_.waiting() || is_acknowledged(end_of_log_));
  }
  // A device carries out a read or a write at once, and an atomic waits for the processor.
  if (atomics_ != 0 && primary_ != nullptr && is_transfer(operation)) return false;
  if (striped && writes_on_primary_ != 0) return false;
  if (striped_writes_ == 0) return true;
  if (!striped || operation.kind != Kind::kWrite) return false;
  for (const Operation* other = queue_.front(); other != &operation; other = queue_.after(*other)) {
    if (other->in_flight && other->kind == Kind::kWrite && overlap(*other, operation)) return false;
  }
  return true;
}

bool SendQueue::runs_over_nics(bool striped) const noexcept {
  const auto joins_nics = [](const Lane* lane) {
    return lane != nullptr && lane->rail != kEngineRail && lane->peer_rail != kEngineRail;
  };
  return striped ? std::ranges::all_of(std::span{active_.stripes}.first(active_.stripe_count),
                                       joins_nics)
                 : joins_nics(primary_);
}

// The parts that were carved from an operation stand right before it, and only it has a callback.
void SendQueue::fail_for_lack_of_nics(Operation& part) noexcept {
  part.started = true;
  Operation* whole = &part;
  while (whole->callback.done == nullptr && queue_.after(*whole) != nullptr) {
    whole = queue_.after(*whole);
  }
  whole->lacked_nics = true;
}

bool SendQueue::start_next() noexcept {
  Operation& operation = *next_;
  if (operation.cancelled) [[unlikely]] {
    return operation.started = true;
  }
  const bool striped = is_to_be_striped(operation);
  if (!may_start(operation, striped)) {
    request_ack();
    return false;
  }
  if (operation.kind >= Kind::kFlush) {
    operation.number = log_.size() == log_.waiting() ? delivered_ : end_of_log_;
    return operation.started = true;
  }
  if (operation.needs_nics() && !runs_over_nics(striped)) [[unlikely]] {
    fail_for_lack_of_nics(operation);
    return true;
  }
  if (striped) return start_stripes(operation);
  operation.striped = false;
  if (operation.kind == Kind::kSend) return start_send(operation);
  return operation.is_atomic() || primary_ == nullptr ? start_software_rma(operation)
                                                   : start_chain(operation);
}

Operation& SendQueue::split(Operation& operation, std::size_t size) noexcept {
  operation.cleared = true;
  if (size == operation.local.size()) return operation;
  Operation& part = make(operation.kind);
  part.cleared = true;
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

void SendQueue::note_started(Operation& operation, Lane* lane) noexcept {
  operation.started = operation.cleared = operation.in_flight = true;
  operation.lane = lane;
  operation.number = idle_state_.messages_sent - (lane == nullptr ? 1 : 0);
  on_primary_ += operation.striped ? 0 : 1;
  if (operation.kind == Kind::kWrite) ++(operation.striped ? striped_writes_ : writes_on_primary_);
  if (lane == nullptr) return;
  if (operation.kind == Kind::kWrite) operation.ticket = lane->writes_posted++;
  ++lane->in_flight;
  lane->path.status->bytes += operation.local.size();
}

bool SendQueue::start_message(MutableBytes message, const Registration& registration,
                             const Operation* tail) noexcept {
  MessageHeader::write_counts(message.data(), idle_state_.messages_sent,
                              idle_state_.messages_received);
  if (primary_ != nullptr) [[likely]] {
    Lane& primary = *primary_;
    const device::Lkey lkey = registration.regions[primary.rail].lkey;
    if (tail == nullptr
            ? !primary.queue_pair->post_message(message, lkey)
            : !primary.queue_pair->post_gathered(message, lkey, tail->local,
                                              tail->registration->regions[primary.rail].lkey)) {
      return false;
    }
    ++primary.in_flight;
    ++primary.messages_in_flight;
    primary.path.status->bytes += message.size() + (tail != nullptr ? tail->local.size() : 0);
  } else if (stream_.has_room()) {
    stream_.post(idle_state_.messages_sent, message);
  } else {
    return false;
  }
  ++idle_state_.messages_sent;
  return true;
}

void SendQueue::note_started_as_message(Operation& operation, Buffer& buffer) noexcept {
  note_started(operation, nullptr);
  operation.software_rma = &buffer;
  ++software_rmas_;
}

bool SendQueue::start_send(Operation& operation) noexcept {
  const Bytes head = operation.buffer->memory.first(operation.operand);
  const bool in_place = primary_ != nullptr && primary_->gathers && !operation.local.empty();
  const Bytes copied = in_place ? Bytes{} : operation.local;
  Buffer* const buffer = share_.take(head.size() + copied.size());
  if (buffer == nullptr) return false;
  Writer out{buffer->memory.data()};
  out.bytes(head);
  out.bytes(copied);
  if (operation.callback.done != nullptr) {
    MessageHeader::write_type(buffer->memory.data(), MessageHeader::read(head).id,
                              MessageHeader::kAwaited);
  }
  if (!start_message(buffer->memory.first(out.size()), *buffer->registration,
                     in_place ? &operation : nullptr)) {
    share_.give_back(*buffer);
    return false;
  }
  note_started_as_message(operation, *buffer);
  return true;
}

bool SendQueue::start_software_rma(Operation& whole) noexcept {
  const bool asks = whole.kind != Kind::kWrite && whole.kind != Kind::kReply;
  if ((asks && bytes_asked_ >= kMostAsked) || (primary_ == nullptr && !stream_.has_room())) {
    return false;
  }
  const std::size_t most = shared_.buffers.max_copy();
  Operation& operation = whole.local.size() > most ? split(whole, std::bit_floor(most)) : whole;
  SoftwareRma software_rma{
      .kind = operation.kind,
      .width = static_cast<std::uint8_t>(operation.local.size()),
      .ticket = asks ? next_ticket_ : operation.ticket,
      .key = operation.key[kEngineRail],
      .address = operation.remote_address,
      .operand = operation.kind == Kind::kRead ? operation.local.size() : operation.operand,
      .compare = operation.compare};
  if (operation.kind == Kind::kWrite) software_rma.data = operation.local;
  if (operation.kind == Kind::kReply) {
    const auto data = software_rma.read(shared_.memory.engine_keys());
    refused_ = !data;
    if (!data) return false;
    software_rma.data = *data;
  }
  Buffer* const buffer = share_.take(software_rma.size());
  if (buffer == nullptr) return false;
  software_rma.encode(buffer->memory.data());
  if (!start_message(buffer->memory.first(software_rma.size()), *buffer->registration)) {
    share_.give_back(*buffer);
    return false;
  }
  note_started_as_message(operation, *buffer);
  if (operation.kind == Kind::kWrite && operation.callback.done != nullptr) stream_.request_ack();
  if (!asks) return true;
  operation.awaits_reply = true;
  operation.ticket = next_ticket_++;
  bytes_asked_ += operation.local.size();
  atomics_ += operation.is_atomic() ? 1 : 0;
  return true;
}

device::SendRequest SendQueue::request_for(Operation& operation, const Lane& lane) noexcept {
  static_assert(static_cast<int>(Kind::kRead) == static_cast<int>(device::WorkKind::kRead));
  const Registration* const registration = operation.registration;
  // A NIC does not count the writes that it serves, so after a failover one that the target has
  // seen would be repeated. Immediate data gives the target a completion to count.
  const bool counted = operation.kind == Kind::kWrite && lane.rail != kEngineRail;
  return {.context = &operation,
          .kind = static_cast<device::WorkKind>(operation.kind),
          .buffer = operation.local,
          .lkey = registration != nullptr ? registration->regions[lane.rail].lkey : device::Lkey{},
          .rkey = operation.key[lane.peer_rail],
          .remote_address = operation.remote_address,
          .immediate = counted ? std::optional{0U} : std::nullopt};
}

// Posts `first` and those that may follow it, in one call.
bool SendQueue::start_chain(Operation& first) noexcept {
  std::vector<device::SendRequest>& chain = shared_.chain;
  chain.clear();
  Operation* next = &first;
  do {
    chain.push_back(request_for(*next, *primary_));
    next = queue_.after(*next);
  } while (next != nullptr && chain.size() < kLongestChain && !next->started && !next->striped &&
           !next->cancelled && is_transfer(*next) && is_next(*next) && !is_to_be_striped(*next) &&
           !next->needs_nics() && may_start(*next, false));
  const std::size_t taken = primary_->queue_pair->post_send(chain);
  for (const device::SendRequest& request : std::span{chain}.first(taken)) {
    note_started(*static_cast<Operation*>(request.context), primary_);
  }
  return taken == chain.size();
}

bool SendQueue::start_stripes(Operation& operation) noexcept {
  const Instant now = shared_.host.now();
  const std::size_t count = active_.stripe_count;
  std::array<Rate*, kMostStripes> rates{};
  std::array<std::size_t, kMostStripes> shares{};
  for (std::size_t i = 0; i < count; ++i) rates[i] = &active_.stripes[i]->rate;
  divide(now, operation.local.size(), std::span{rates}.first(count), shares);
  for (std::size_t i = 0; i < count; ++i) {
    if (shares[i] == 0) continue;
    Lane& lane = *active_.stripes[i];
    operation.striped = true;
    Operation& part = split(operation, shares[i]);
    const device::SendRequest request = request_for(part, lane);
    if (lane.queue_pair->post_send({&request, 1}) == 0) return false;
    note_started(part, &lane);
    lane.rate.on_posted(now, shares[i]);
    if (&lane != primary_) shared_.counters.bytes_striped += shares[i];
    if (part.kind == Kind::kWrite) lane.queue_pair->request_ack();
  }
  return operation.started;
}

}  // namespace roceway::endpoint
