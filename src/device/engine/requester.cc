#include "device/engine/requester.h"

#include <algorithm>
#include <cstring>

namespace roceway::engine {
namespace {

using device::Outcome;
using device::WorkKind;
using wire::Opcode;

// Asking this often keeps the requests that wait for an acknowledgement few.
constexpr std::uint32_t kPacketsPerAck = 64;
// Between engines a timeout costs one small query, so it may be early. Opposite a verbs peer it
// sends the window again.
constexpr Duration kEngineSlack = kAckDelay + 250us;
constexpr Duration kVerbsSlack = 8ms;
constexpr Duration kLongestTimeout = 250ms;
// A peer that has been silent for this long must not keep others from the read budget.
constexpr Duration kReadsForfeited = 100ms;

// After so many failures of one packet, more of the same would only be waste.
constexpr std::uint8_t kManySetbacks = 3;

// Whether a NAK is one that sending again does not cure.
constexpr bool is_refusal(wire::Syndrome nak) noexcept {
  return !wire::is_rnr_nak(nak) && nak != wire::Syndrome::kSequenceError;
}

}  // namespace

Requester::Requester(Context& context, ReadBudget::Reader& reader, const Terms& terms, Psn first,
                     const device::RcParameters& parameters) noexcept
    : context_{context},
      reader_{reader},
      terms_{terms},
      max_reads_{std::clamp<std::uint8_t>(parameters.remote.max_reads, 1, kMaxReads)},
      patience_{parameters.patience},
      unacked_{Number{kMask24} + 1 + first.value()},  // With room below it for old PSNs.
      next_{unacked_},
      highest_{unacked_},
      end_{unacked_},
      asked_up_to_{unacked_} {}

void Requester::post(const device::SendRequest& request) {
  const Outcome fault = check(request);
  const std::uint32_t packets =
      fault == Outcome::kOk ? packet_count(request.buffer.size(), terms_.mtu) : 1;
  queue_.push_back({request, fault, end_, end_ + packets, charge_posted_});
  end_ += packets;
  if (const Work& work = queue_.back(); !work.fetches()) {
    charge_posted_ +=
        std::uint64_t{packets - 1} * charge(terms_.mtu) + charge(part(work, end_ - 1).size());
  }
  if (failed_) [[unlikely]] {
    fail(Outcome::kFlushed);
  }
}

Outcome Requester::check(const device::SendRequest& request) const noexcept {
  const bool atomic = request.kind > WorkKind::kRead;
  if (request.kind > WorkKind::kFetchAdd) return Outcome::kInvalidRequest;
  if (request.buffer.size() > kMaxMessage || (atomic && request.buffer.size() != 8)) {
    return Outcome::kLocalLength;
  }
  const auto access =
      request.kind >= WorkKind::kRead ? device::Access::kLocalWrite : device::Access::kNone;
  return context_.keys.covers(request.lkey, request.buffer, access) ? Outcome::kOk
                                                                    : Outcome::kLocalProtection;
}

void Requester::hurry() noexcept {
  hurry_up_to_ = end_;
  if (terms_.extended && next_ == end_ && asked_up_to_ < end_) query_wanted_ = true;
}

bool Requester::poll_packet(Instant now, wire::Packet& packet) noexcept {
  if (unacked_ == next_) waiting_since_ = now;
  if (cursor_ == queue_.size() || !next_request(now, packet)) {
    if (!query_wanted_) return false;
    make_query(packet);
  } else if (terms_.extended && backoff_ == 0 && now < waiting_since_ + kLongestAckDelay) {
    // The peer waits for a pause before it acknowledges, and a later packet shows it a gap.
    deadline_ = kNever;
  }
  if (deadline_ == kNever) restart_timer(now);
  return true;
}

bool Requester::next_request(Instant now, wire::Packet& packet) noexcept {
  Work& work = queue_[cursor_];
  if (work.fault != Outcome::kOk) [[unlikely]] {
    if (cursor_ == 0) fail(work.fault);
    return false;
  }
  const bool fenced = work.request.fenced && next_ == work.first && !fetch_ends_.empty();
  if (waiting_rnr_ || fenced || next_ - unacked_ >= packets_allowed()) return false;

  const bool again = next_ < highest_;
  packet = {.destination = terms_.remote, .psn = Psn{next_}, .rkey = work.request.rkey};
  if (!(work.fetches() ? next_fetch(work, packet) : next_data(work, packet))) return false;
  if (again) ++context_.counters.retransmissions;
  highest_ = std::max(highest_, next_);
  if (next_ == work.end) {
    work.sent = again ? Instant{} : now;
    ++cursor_;
  }
  if (packet.ack_request) {
    asked_up_to_ = next_;
    charge_asked_up_to_ = charge_up_to(cursor_, next_);
  }
  return true;
}

bool Requester::next_data(const Work& work, wire::Packet& packet) noexcept {
  const device::SendRequest& request = work.request;
  packet.payload = part(work, next_);
  const std::uint32_t own_charge = charge(packet.payload.size());
  const std::uint64_t charged = charge_up_to(cursor_, next_) + own_charge;
  const std::uint64_t in_flight = charged - charge_up_to(0, unacked_);
  if (terms_.extended && in_flight > std::max(window_, kFreeCharge)) [[unlikely]] {
    // With packets in flight, their acknowledgement brings a new window.
    if (in_flight == own_charge && !hungry_) {
      hungry_ = query_wanted_ = true;
      ++context_.counters.budget_stalls;
    }
    return false;
  }
  if (hungry_) [[unlikely]] {
    hungry_ = false;
    backoff_ = 0;
    deadline_ = kNever;  // It was timing the request for a window.
  }

  const bool write = request.kind == WorkKind::kWrite;
  const bool last = ++next_ == work.end;
  packet.opcode =
      wire::request_opcode(write ? Opcode::kWriteFirst : Opcode::kSendFirst,
                           next_ - 1 == work.first, last, request.immediate.has_value());
  packet.address = request.remote_address;
  packet.length = static_cast<std::uint32_t>(request.buffer.size());
  packet.immediate = request.immediate.value_or(0);

  // A write has no reply to wait for but its acknowledgement.
  const bool awaited = last && (write || !terms_.extended || next_ == hurry_up_to_);
  const bool many = next_ - asked_up_to_ >= std::min(kPacketsPerAck, packets_allowed() / 2);
  const bool filling = terms_.extended && (charged - charge_asked_up_to_ >= window_ / 2);
  packet.ack_request = awaited || many || filling;
  return true;
}

bool Requester::next_fetch(const Work& work, wire::Packet& packet) noexcept {
  // A silent peer is asked for one piece, outside the budget, which it would only sit on.
  const bool silent = unanswered_ >= kReadsForfeited;
  if (fetch_ends_.size() >= (silent ? 1U : max_reads_)) return false;
  const device::SendRequest& request = work.request;
  // A verbs peer takes a repeated read only if it ends where it ended the first time. So a long
  // read is cut at fixed places, and only an engine is asked for less.
  const std::uint32_t stride = context_.read_budget.most_at_once() / charge(terms_.mtu);
  Number count = std::min(work.end - next_, stride - (next_ - work.first) % stride);
  if (terms_.extended) count = std::min<Number>(count, std::max(1U, packets_allowed() / 2));
  const std::size_t offset = (next_ - work.first) * terms_.mtu;
  const std::size_t last_size = part(work, next_ + count - 1).size();
  const auto needed =
      static_cast<std::uint32_t>((count - 1) * charge(terms_.mtu) + charge(last_size));
  if (!silent) {
    if (!context_.read_budget.reserve(reader_, needed)) return false;
    reserved_reads_ += needed;
  }

  packet.opcode = request.kind == WorkKind::kRead       ? Opcode::kReadRequest
                  : request.kind == WorkKind::kFetchAdd ? Opcode::kFetchAdd
                                                        : Opcode::kCompareSwap;
  packet.ack_request = true;
  packet.address = request.remote_address + offset;
  packet.length = static_cast<std::uint32_t>((count - 1) * terms_.mtu + last_size);
  packet.swap_or_add = request.operand;
  packet.compare = request.compare;
  next_ += count;
  fetch_ends_.push_back(next_);
  return true;
}

void Requester::make_query(wire::Packet& packet) noexcept {
  using Kind = wire::AckExtension::Kind;
  const wire::AckExtension query{hungry_ ? Kind::kHungryQuery : Kind::kQuery, window_serial_};
  packet = {.opcode = Opcode::kAcknowledge,
            .destination = terms_.remote,
            .psn = Psn{next_},
            .payload = query.encode(query_)};
  query_wanted_ = false;
  asked_up_to_ = next_;
  charge_asked_up_to_ = charge_up_to(cursor_, next_);
}

MutableBytes Requester::part(const Work& work, Number packet) const noexcept {
  const MutableBytes rest = work.request.buffer.subspan((packet - work.first) * terms_.mtu);
  return rest.first(std::min<std::size_t>(rest.size(), terms_.mtu));
}

// `packet` lies in the request at `index`, or is `end_`.
std::uint64_t Requester::charge_up_to(std::size_t index, Number packet) const noexcept {
  if (index == queue_.size()) return charge_posted_;
  const Work& work = queue_[index];
  return work.charge_before + (work.fetches() ? 0 : (packet - work.first) * charge(terms_.mtu));
}

void Requester::on_ack(Instant now, const wire::Packet& ack,
                       const wire::AckExtension* extension) noexcept {
  const bool positive = wire::is_ack(ack.syndrome);
  // An ACK names the last packet that arrived, and a NAK the first that did not.
  const Number named = number_of(ack.psn);
  const Number end = positive ? named + 1 : named;
  if (end > highest_ || end < unacked_ || failed_) [[unlikely]] {
    ++(end < unacked_ ? context_.counters.dropped_duplicate : context_.counters.dropped_stray);
    return;
  }
  unanswered_ = {};
  if (extension != nullptr && static_cast<std::int16_t>(extension->serial - window_serial_) >= 0) {
    window_serial_ = extension->serial;
    window_ = extension->window;
    if (extension->kind == wire::AckExtension::Kind::kRecall) query_wanted_ = true;
  }
  const bool complete = acknowledge(now, end, extension != nullptr ? extension->delay : 0ns);
  const bool nak = !positive && named < highest_;
  // A responder that has refused a request serves no more, so its lost responses stay lost.
  if (nak && (complete || is_refusal(ack.syndrome))) {
    on_nak(now, ack.syndrome);
  } else if (!complete) {
    on_loss();
  }
}

void Requester::on_nak(Instant now, wire::Syndrome syndrome) noexcept {
  if (wire::is_rnr_nak(syndrome)) {
    rewind();
    waiting_rnr_ = true;
    setbacks_ = kManySetbacks;
    // A receiver that stays unready is computing, and is asked less and less often.
    deadline_ = now + std::min(kLongestTimeout, wire::rnr_delay(syndrome) * (1 << backoff_ / 2));
  } else if (syndrome == wire::Syndrome::kSequenceError) {
    on_loss();
  } else if (syndrome == wire::Syndrome::kRemoteAccessError) {
    fail(Outcome::kRemoteAccess);
  } else {
    const bool invalid = syndrome == wire::Syndrome::kInvalidRequest;
    fail(invalid ? Outcome::kInvalidRequest : Outcome::kRemoteOperation);
  }
}

void Requester::on_response(Instant now, const wire::Packet& response) noexcept {
  const Number number = number_of(response.psn);
  if (number < unacked_ || number >= highest_ || failed_) [[unlikely]] {
    ++(number < unacked_ ? context_.counters.dropped_duplicate : context_.counters.dropped_stray);
    return;
  }
  unanswered_ = {};
  if (number != unacked_ && !acknowledge(now, number, kLongestTimeout)) [[unlikely]] {
    ++context_.counters.dropped_out_of_order;
    on_loss();
    return;
  }
  const Work& work = queue_.front();
  const bool atomic = response.opcode == Opcode::kAtomicAcknowledge;
  const Bytes data = atomic ? std::as_bytes(std::span{&response.original, 1}) : response.payload;
  const MutableBytes target = part(work, number);
  if (!work.fetches() || atomic == (work.request.kind == WorkKind::kRead) ||
      data.size() != target.size()) [[unlikely]] {
    ++context_.counters.dropped_malformed;
    return;
  }
  copy_bytes(target.data(), data);
  const std::uint32_t released = std::min(reserved_reads_, charge(data.size()));
  reserved_reads_ -= released;
  context_.read_budget.release(released);
  advance(now, number + 1);
}

bool Requester::acknowledge(Instant now, Number end, Duration delay) noexcept {
  while (unacked_ < end) {
    const Work& work = queue_.front();
    if (work.fetches()) return false;
    if (work.end == end && work.sent != Instant{} && now - work.sent > delay) {
      round_trip_.on_sample(now - work.sent - delay);
    }
    advance(now, std::min(end, work.end));
  }
  return true;
}

// `unacked` lies in the oldest request, or is its end.
void Requester::advance(Instant now, Number unacked) noexcept {
  loss_window_.on_delivered(static_cast<std::uint32_t>(unacked - unacked_));
  unacked_ = unacked;
  next_ = std::max(next_, unacked);  // What was taken for lost may only have been late.
  hungry_ = hungry_ && queue_.front().fetches();  // Else it was hungry to repeat what has come.
  if (unacked == queue_.front().end) complete_oldest(Outcome::kOk);
  if (asked_up_to_ < unacked) {
    asked_up_to_ = unacked;
    charge_asked_up_to_ = charge_up_to(0, unacked);
  }
  if (!fetch_ends_.empty() && fetch_ends_.front() <= unacked) {
    fetch_ends_.pop_front();
    if (fetch_ends_.empty()) release_reads();
  }
  recovering_ = waiting_rnr_ = false;
  backoff_ = setbacks_ = 0;
  waiting_since_ = now;
  restart_timer(now);
}

void Requester::complete_oldest(Outcome outcome) {
  const device::SendRequest& request = queue_.front().request;
  if (request.signalled || outcome != Outcome::kOk) {
    context_.completions.push_back({request.context, request.kind, outcome, terms_.local,
                                    static_cast<std::uint32_t>(request.buffer.size())});
  }
  queue_.pop_front();
  if (cursor_ != 0) --cursor_;
}

void Requester::restart_timer(Instant now) noexcept {
  deadline_ = unacked_ < next_ || hungry_ ? now + timeout() : kNever;
}

Duration Requester::timeout() const noexcept {
  const Duration first = round_trip_.bound() + (terms_.extended ? kEngineSlack : kVerbsSlack);
  return std::max(first, std::min(kLongestTimeout, first * (1 << backoff_)));
}

std::uint32_t Requester::packets_allowed() const noexcept {
  return setbacks_ < kManySetbacks ? loss_window_.packets() : 1;
}

void Requester::on_congestion(Instant now) noexcept {
  if (now < next_slowdown_) return;
  next_slowdown_ = now + round_trip_.bound();
  loss_window_.on_congestion();
}

void Requester::on_timeout(Instant now) noexcept {
  const Duration waited = timeout();
  backoff_ = std::min<std::uint8_t>(backoff_ + 1, 12);
  if (!std::exchange(waiting_rnr_, false) && (unacked_ < next_ || hungry_)) {
    ++context_.counters.timeouts;
    unanswered_ += waited;
    if (unanswered_ >= patience_) return fail(Outcome::kRetryExceeded);
    if (unanswered_ >= kReadsForfeited) release_reads();
    recovering_ = false;
    if (terms_.extended) {
      query_wanted_ = true;
    } else {
      go_back();
    }
  }
  restart_timer(now);
}

void Requester::on_loss() noexcept {
  // Every packet behind a lost one tells of the same loss.
  if (recovering_ || unacked_ == next_) return;
  // The peer is there and answers, but the path may not carry this packet at all.
  if (setbacks_ < kManySetbacks) backoff_ = 0;
  go_back();
}

void Requester::go_back() noexcept {
  loss_window_.on_congestion();
  rewind();
  recovering_ = true;
  setbacks_ = std::min<std::uint8_t>(setbacks_ + 1, kManySetbacks);
  deadline_ = kNever;
}

void Requester::rewind() noexcept {
  next_ = asked_up_to_ = unacked_;
  charge_asked_up_to_ = charge_up_to(0, unacked_);
  cursor_ = 0;
  hungry_ = false;
  hurry_up_to_ = end_;
  fetch_ends_.clear();
  release_reads();
}

void Requester::release_reads() noexcept {
  context_.read_budget.release(std::exchange(reserved_reads_, 0));
}

void Requester::fail(Outcome outcome) noexcept {
  failed_ = true;
  while (!queue_.empty()) complete_oldest(std::exchange(outcome, Outcome::kFlushed));
  unacked_ = highest_ = end_;
  rewind();
  query_wanted_ = waiting_rnr_ = false;
  deadline_ = kNever;
}

}  // namespace roceway::engine
