#include "device/engine/rc/responder.h"

#include <algorithm>
#include <atomic>

#include "device/engine/rc/room.h"

namespace roceway::engine {
namespace {

using device::Access;
using device::CompletionStatus;
using device::WorkKind;
using wire::Operation;
using wire::Syndrome;
using Traits = wire::OpcodeTraits;

constexpr Syndrome kNotReady = wire::rnr_nak(8);  // Try again in 160 microseconds.
// The responses that may wait for a verbs peer: twice what the peer may have in flight, as it may
// repeat requests that are not yet answered.
constexpr std::size_t kMaxResponses = 2 * std::size_t{kMaxReads};
// An engine's requests wait their turn however they are cut. Beyond this many they are dropped.
constexpr std::size_t kMaxEngineResponses = 1024;
// While there is a gap, the requester hears this soon what has come behind it. A NIC always gets
// its ACKs this soon: it takes no acknowledgement in a SEND, and only an ACK restores its count of
// retries.
constexpr Duration kShortAckDelay = 250us;
// The limit of `fetched_`: a PSN that is much further behind would seem to be ahead.
constexpr std::uint32_t kMostFetched = 1 << 22;

}  // namespace

Responder::Responder(const Resources& resources, const QueuePairAttributes& attributes,
                     Psn first) noexcept
    : keys_{resources.keys},
      receives_{resources.receives},
      completions_{resources.completions},
      counters_{resources.counters},
      scatters_{resources.scatters},
      attributes_{attributes},
      expected_{first},
      held_{resources.reorder_room},
      message_{resources.bounce},
      loans_{resources.slots} {}

void Responder::on_request(Instant now, Stamp arrived, const wire::Packet& request) noexcept {
  if (stopped_) [[unlikely]] {
    ++counters_.dropped_stray;
    if (refusal_) owe_nak(refusal_->syndrome, refusal_->psn);
    return;
  }
  if (request.psn.since(expected_) > 0) [[unlikely]] {
    on_gap(now, arrived, request);
    return;
  }
  take(now, arrived, request);
  if (!held_.empty()) [[unlikely]] {
    take_held(now);
  }
}

Run Responder::expected_run() const noexcept {
  if (stopped_ || gap_reported_ || nak_ || !held_.empty()) return {};
  if (operation_ == Operation::kSend && receive_) {
    return {wire::Opcode::kSendMiddle, expected_, receive_->buffer.subspan(received_)};
  }
  if (operation_ != Operation::kWrite) return {};
  const std::uint32_t left = write_length_ - received_;
  std::byte* const target =
      keys_.find(write_key_, write_address_ + received_, left, Access::kRemoteWrite);
  // The last packet has a byte at least.
  return {wire::Opcode::kWriteMiddle, expected_, {target, target != nullptr ? left - 1 : 0}};
}

void Responder::on_run(Instant now, std::uint32_t count) noexcept {
  expected_ = expected_ + count;
  received_ += count * attributes_.mtu;
  owe_ack(now, false);
}

void Responder::take_held(Instant now) noexcept {
  while (const auto held = held_.take(expected_)) take(now, held->arrived, held->packet);
}

void Responder::take(Instant now, Stamp arrived, const wire::Packet& request) noexcept {
  if (request.psn != expected_) [[unlikely]] {
    on_duplicate(now, arrived, request);
    return;
  }
  const Traits kind = wire::traits(request.opcode);
  const bool data = kind.operation == Operation::kSend || kind.operation == Operation::kWrite;
  if (!data && responses_.size() >= (attributes_.extended ? kMaxEngineResponses : kMaxResponses)) {
    if (attributes_.extended) {
      ++counters_.dropped_out_of_order;
    } else {
      refuse(Syndrome::kInvalidRequest);
    }
    return;
  }
  const Verdict verdict = !in_sequence(request)                 ? Syndrome::kInvalidRequest
                          : kind.operation == Operation::kSend  ? on_send(request)
                          : kind.operation == Operation::kWrite ? on_write(request)
                          : kind.operation == Operation::kRead  ? on_read(request, responses_)
                                                                : on_atomic(request);
  if (verdict != Syndrome::kAck) [[unlikely]] {
    refuse(verdict);
    return;
  }
  gap_reported_ = not_ready_ = false;
  last_arrival_ = arrived;
  if (nak_ && nak_->psn == expected_) nak_.reset();
  operation_ = kind.has(Traits::kLast) ? Operation::kUnknown : kind.operation;
  if (kind.has(Traits::kLast)) {
    msn_ = (msn_ + 1) & kMask24;
    writes_served_ += kind.operation == wire::Operation::kWrite ? 1 : 0;
  }
  expected_ = expected_ + (data ? 1 : responses_.back().packets);
  if (data) {
    fetched_ = 0;
    owe_ack(now, request.ack_request);
  } else if (attributes_.extended) {
    Response& response = responses_.back();
    response.requested = arrived;
    charge_asked_ += charge_of_message(response.length, attributes_.mtu);
    if (!request.solicited && charge_asked_ > attributes_.peer_window) {
      loans_.on_read(charge_asked_ - attributes_.peer_window);
    }
  } else {
    fetched_ = std::min(fetched_ + responses_.back().packets, kMostFetched);
  }
}

// Whether the opcode may follow the last packet's, and the payload has a size that it may have.
bool Responder::in_sequence(const wire::Packet& request) const noexcept {
  const Traits kind = wire::traits(request.opcode);
  const std::size_t size = request.payload.size();
  return operation_ == (kind.has(Traits::kFirst) ? Operation::kUnknown : kind.operation) &&
         (kind.has(Traits::kLast) ? size <= attributes_.mtu : size == attributes_.mtu);
}

Responder::Verdict Responder::on_send(const wire::Packet& request) noexcept {
  if (!receive_) {
    if (receives_.empty()) return kNotReady;
    receive_ = receives_.take();
    received_ = 0;
  }
  if (request.payload.size() > receive_->buffer.size() - received_) [[unlikely]] {
    complete_receive(WorkKind::kReceive, CompletionStatus::kLocalLength);
    return Syndrome::kInvalidRequest;
  }
  const bool last = wire::traits(request.opcode).has(Traits::kLast);
  const bool alone = last && received_ == 0;
  std::byte* const place = receive_->buffer.data() + received_;
  if (alone) {
    copy_bytes(place, request.payload);
  } else {
    message_.add(request.payload, place);
  }
  received_ += static_cast<std::uint32_t>(request.payload.size());
  if (last) {
    const auto* const pieces = alone ? nullptr : message_.finish(scatters_);
    complete_receive(WorkKind::kReceive, CompletionStatus::kOk, &request);
    completions_.back().pieces = pieces;
  }
  return Syndrome::kAck;
}

Responder::Verdict Responder::on_write(const wire::Packet& request) noexcept {
  const Traits kind = wire::traits(request.opcode);
  if (kind.has(Traits::kFirst)) {
    write_key_ = request.rkey;
    write_address_ = request.address;
    write_length_ = request.length;
    received_ = 0;
  }
  const std::uint32_t left = write_length_ - received_;
  const std::size_t size = request.payload.size();
  if (kind.has(Traits::kLast) ? size != left : size >= left) return Syndrome::kInvalidRequest;
  // The whole rest of the write is checked at every packet: at the first so that a refused write
  // changes nothing, and at the others because the region may have gone since.
  std::byte* const target =
      keys_.find(write_key_, write_address_ + received_, left, Access::kRemoteWrite);
  if (target == nullptr && left != 0) return Syndrome::kRemoteAccessError;
  if (kind.has(Traits::kImmediate) && receives_.empty()) return kNotReady;

  copy_bytes(target, request.payload);
  received_ += static_cast<std::uint32_t>(size);
  if (kind.has(Traits::kImmediate)) {
    receive_ = receives_.take();
    complete_receive(WorkKind::kReceiveOfWrite, CompletionStatus::kOk, &request);
  }
  return Syndrome::kAck;
}

Responder::Verdict Responder::on_read(const wire::Packet& request, Ring<Response>& queue) noexcept {
  if (request.length > kMaxMessage) return Syndrome::kInvalidRequest;
  if (request.length != 0 &&
      keys_.find(request.rkey, request.address, request.length, Access::kRemoteRead) == nullptr) {
    return Syndrome::kRemoteAccessError;
  }
  queue.push_back({request.psn, packet_count(request.length, attributes_.mtu), request.length,
                   request.rkey, request.address});
  return Syndrome::kAck;
}

Responder::Verdict Responder::on_atomic(const wire::Packet& request) noexcept {
  if (request.address % 8 != 0) return Syndrome::kInvalidRequest;
  std::byte* const target = keys_.find(request.rkey, request.address, 8, Access::kRemoteAtomic);
  if (target == nullptr) return Syndrome::kRemoteAccessError;
  const std::atomic_ref word{*reinterpret_cast<std::uint64_t*>(target)};
  std::uint64_t original = request.compare;
  if (request.opcode == wire::Opcode::kFetchAdd) {
    original = word.fetch_add(request.swap_or_add);
  } else {
    word.compare_exchange_strong(original, request.swap_or_add);
  }
  atomic_results_[atomic_count_++ % kMaxReads] = {request.psn, original};
  responses_.push_back({.psn = request.psn, .original = original});
  return Syndrome::kAck;
}

void Responder::on_duplicate(Instant now, Stamp arrived, const wire::Packet& request) noexcept {
  const Operation operation = wire::traits(request.opcode).operation;
  if (operation == Operation::kSend || operation == Operation::kWrite) {
    ++counters_.dropped_duplicate;
    owe_ack(now, request.ack_request);
    return;
  }
  loans_.write_off();
  // A verbs peer has gone back, and will ask again for all from here on.
  while (!attributes_.extended && !responses_.empty() &&
         (responses_.back().psn + responses_.back().packets).since(request.psn) > 0) {
    responses_.pop_back();
  }
  Ring<Response>& queue = attributes_.extended ? repairs_ : responses_;
  if (queue.size() >= (attributes_.extended ? kMaxEngineResponses : kMaxReads)) {
    ++counters_.dropped_duplicate;
    return;
  }
  if (operation == Operation::kAtomic) {
    // The latest first: a result from before the PSN last wrapped may have the same number.
    for (std::size_t age = 1; age <= kMaxReads; ++age) {
      const AtomicResult& result = atomic_results_[(atomic_count_ - age) % kMaxReads];
      if (result.psn == request.psn) {
        queue.push_back({.psn = request.psn, .original = result.original});
        return;
      }
    }
    ++counters_.dropped_duplicate;
    return;
  }
  // The network may repeat a request long after its memory has gone. So this NAK is not fatal
  // here, and the peer ignores it unless it really waits for the data.
  if (const Verdict verdict = on_read(request, queue); verdict != Syndrome::kAck) {
    owe_nak(verdict, request.psn);
    return;
  }
  queue.back().requested = arrived;
  // An engine may cut a read at other places the second time.
  if (const Psn end = request.psn + queue.back().packets; end.since(expected_) > 0) {
    if (operation_ != Operation::kUnknown) {
      queue.pop_back();
      return;
    }
    expected_ = end;
    last_arrival_ = arrived;
    gap_reported_ = false;
    nak_.reset();
  }
}

void Responder::on_gap(Instant now, Stamp arrived, const wire::Packet& request) noexcept {
  const bool read = request.opcode == wire::Opcode::kReadRequest;
  const std::uint32_t psns = read ? packet_count(request.length, attributes_.mtu) : 1;
  if (attributes_.extended && request.psn.since(expected_) + std::int64_t{psns} <= kMostAhead) {
    if (request.ack_request) acknowledge_now();
    if (held_.holds(request.psn)) {
      ++counters_.dropped_duplicate;
      return;
    }
    const bool new_gap = !held_.continues_with(request.psn);
    if (held_.add(request, psns, arrived)) {
      ++counters_.packets_held;
      if (new_gap && !not_ready_) {
        owe_nak(Syndrome::kSequenceError, expected_);
      } else {
        owe_ack(now, false, kShortAckDelay);
      }
      return;
    }
  }
  ++counters_.dropped_out_of_order;
  if (!std::exchange(gap_reported_, true)) owe_nak(Syndrome::kSequenceError, expected_);
}

void Responder::on_query(Psn sent_up_to, const wire::AckExtension& query) noexcept {
  if (stopped_) {
    if (refusal_) owe_nak(refusal_->syndrome, refusal_->psn);
    return;
  }
  probe_ = std::max(probe_, query.probe);
  if (sent_up_to.since(expected_) > 0 && !nak_) {
    gap_reported_ = true;
    owe_nak(Syndrome::kSequenceError, expected_);
  }
  acknowledge_now();
}

void Responder::refuse(Verdict verdict) noexcept {
  if (wire::is_rnr_nak(verdict)) {
    gap_reported_ = true;  // The packets behind this one call for no NAK of their own.
    not_ready_ = attributes_.extended;
  } else {
    stop();
    refusal_ = Nak{verdict, expected_};
    const bool access = verdict == Syndrome::kRemoteAccessError;
    completions_.push_back(
        {.kind = WorkKind::kFailure,
         .status = access ? CompletionStatus::kRemoteAccess : CompletionStatus::kInvalidRequest,
         .qpn = attributes_.local});
  }
  owe_nak(verdict, expected_);
}

void Responder::owe_ack(Instant now, bool asked, Duration delay) noexcept {
  if (!attributes_.extended) delay = kShortAckDelay;
  ack_due_ = asked ? Instant{} : std::min(ack_due_, now + delay);
}

void Responder::owe_nak(Syndrome syndrome, Psn psn) noexcept {
  nak_ = Nak{syndrome, psn};
  acknowledge_now();
}

void Responder::complete_receive(WorkKind kind, CompletionStatus status, const wire::Packet* last) {
  const bool immediate = last != nullptr && wire::traits(last->opcode).has(Traits::kImmediate);
  completions_.push_back({receive_->context, kind, status, attributes_.local, received_,
                          immediate ? std::optional{last->immediate} : std::nullopt});
  receive_.reset();
}

bool Responder::poll_response(Instant now, wire::Packet& packet, std::uint32_t longest) noexcept {
  repeating_ = !repairs_.empty();
  Ring<Response>& queue = repeating_ ? repairs_ : responses_;
  Response& response = queue.front();
  const wire::AckDelay delay{now - response.requested.time, response.requested.exact};
  packet = {.destination = attributes_.remote,
            .psn = response.psn,
            .msn = attributes_.extended ? delay.encode() : msn_};
  const std::uint32_t count = std::clamp(response.length / attributes_.mtu, 1U, longest);
  const std::uint32_t size = std::min(response.length, count * attributes_.mtu);
  if (response.original) {
    packet.opcode = wire::Opcode::kAtomicAcknowledge;
    packet.original = *response.original;
  } else {
    const std::byte* const source =
        keys_.find(response.rkey, response.address, size, Access::kRemoteRead);
    if (source == nullptr && size != 0) [[unlikely]] {
      owe_nak(Syndrome::kRemoteAccessError, response.psn);
      if (attributes_.extended) {
        queue.pop_front();
      } else {
        queue.clear();
      }
      return false;
    }
    // To an engine each stands alone: all have an AETH for the ACK delay, and one size for their
    // batch.
    packet.opcode = attributes_.extended
                        ? wire::Opcode::kReadResponseOnly
                        : wire::read_response_opcode(!response.started, response.packets == 1);
    packet.payload = {source, size};
  }
  if (!repeating_) charge_answered_ += charge_of_message(size, attributes_.mtu);
  response.started = true;
  response.psn = response.psn + count;
  response.address += size;
  response.length -= size;
  response.packets -= count;
  if (response.packets == 0) queue.pop_front();
  return true;
}

bool Responder::poll_ack(Instant now, wire::Packet& packet) noexcept {
  if (now < ack_due_ || !repairs_.empty()) return false;
  // An engine is told which responses are still to come, unless the responder has stopped and they
  // never will.
  if (!responses_.empty() && (!attributes_.extended || stopped_)) return false;
  // While a receive is lacking, every answer says so, or the requester would take the packet for
  // lost.
  if (not_ready_ && (!nak_ || nak_->syndrome == Syndrome::kSequenceError)) {
    nak_ = Nak{kNotReady, expected_};
  }
  const Nak answer = nak_.value_or(Nak{Syndrome::kAck, expected_ - (fetched_ + 1)});
  packet = {.opcode = wire::Opcode::kAcknowledge,
            .destination = attributes_.remote,
            .psn = answer.psn,
            .syndrome = answer.syndrome,
            .msn = msn_};
  if (attributes_.extended) extend(now, packet);
  if (!nak_) {
    ++counters_.acks_sent;
  } else if (wire::is_rnr_nak(answer.syndrome)) {
    ++counters_.rnr_naks_sent;
  } else {
    ++counters_.naks_sent;
  }
  // A NAK for an old request leaves the later ones to be acknowledged.
  ack_due_ = nak_ && nak_->psn != expected_ ? now + kShortAckDelay : kNever;
  nak_.reset();
  return true;
}

wire::CarriedAck Responder::poll_carried_ack(Instant now) noexcept {
  if (ack_due_ != Instant{} && held_.empty()) ack_due_ = kNever;
  return {expected_, now - last_arrival_.time};
}

void Responder::extend(Instant now, wire::Packet& ack) noexcept {
  const std::int32_t unanswered = responses_.empty() ? 0 : expected_.since(responses_.front().psn);
  wire::AckExtension extension{
      .delay = {now - last_arrival_.time, last_arrival_.exact},
      .probe = probe_,
      .unanswered = static_cast<std::uint16_t>(std::min<std::int32_t>(unanswered, 0xffff))};
  held_.report(expected_, extension);
  ack.payload = extension.encode(extension_);
}

void Responder::stop() noexcept {
  stopped_ = true;
  not_ready_ = false;
  held_.clear();
  message_.drop();
  if (receive_) complete_receive(WorkKind::kReceive, CompletionStatus::kFlushed);
  ack_due_ = kNever;
}

}  // namespace roceway::engine
