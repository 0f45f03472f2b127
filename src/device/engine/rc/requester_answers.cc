// What a requester makes of answers, and of their absence.
#include <algorithm>

#include "device/engine/rc/requester.h"

namespace roceway::engine {
namespace {

using device::CompletionStatus;
using device::WorkKind;

// What a timeout allows beyond the round trip. Opposite a verbs peer it sends the window again.
constexpr Duration kVerbsSlack = 8ms;
// Between engines it costs one small query, the tail-loss probe. On a path that has just lost a
// packet, that waits only for a reply, or for the next batch of responses.
constexpr Duration kLossySlack = 25us;
constexpr Duration kLossyReadSlack = 100us;
constexpr Duration kLongestTimeout = 250ms;

// Packets on their way take no room in a socket, so a long path may hold more than the socket does:
// what arrives in its least round trip at about 15 Gb/s. In charge() a nanosecond.
constexpr std::int64_t kTransitRate = 3;
constexpr Duration kLongestTransit = 4ms;

// Whether a NAK is one that sending again does not cure.
constexpr bool is_refusal(wire::Syndrome nak) noexcept {
  return !wire::is_rnr_nak(nak) && nak != wire::Syndrome::kSequenceError;
}

}  // namespace

void Requester::on_ack(Instant now, Stamp arrived, const wire::Packet& ack,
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
  if (extension != nullptr) return on_report(now, arrived, end, ack.syndrome, *extension);
  const bool complete = acknowledge(now, end, true);
  const bool nak = !positive && named < highest_;
  // A responder that has refused a request serves no more, so its lost responses stay lost.
  if (nak && (complete || is_refusal(ack.syndrome))) {
    on_nak(now, ack.syndrome);
  } else if (!complete) {
    on_loss();
  }
}

void Requester::on_carried_ack(Instant now, Stamp arrived, const wire::CarriedAck& ack) noexcept {
  const Number end = number_of(ack.expected);
  if (end <= scoreboard_.executed() || end > highest_) return;
  unanswered_ = {};
  if (ack.hold < wire::CarriedAck::kLongestHold && !scoreboard_[end - 1].fetched) {
    measure(now, arrived, end - 1, {ack.hold});
  }
  scoreboard_.on_executed(end);
  settle(now, {});
}

void Requester::on_report(Instant now, Stamp arrived, Number end, wire::Syndrome syndrome,
                          const wire::AckExtension& report) noexcept {
  const bool nak = !wire::is_ack(syndrome) && end < next_;
  if (!wire::is_ack(syndrome) && is_refusal(syndrome)) [[unlikely]] {
    // It may be about a repeated read, so the rest of the report does not start at `end`.
    scoreboard_.on_executed(end);
    settle(now, {});
    if (nak) on_nak(now, syndrome);
    return;
  }
  if (end < scoreboard_.executed()) return;
  if (end > scoreboard_.executed() && !scoreboard_[end - 1].fetched) {
    measure(now, arrived, end - 1, report.hold);
  }
  const bool not_ready = nak && wire::is_rnr_nak(syndrome);
  if (not_ready) scoreboard_.on_refused(end);
  settle(now, scoreboard_.on_report(end, report));
  if (not_ready) on_nak(now, syndrome);
}

void Requester::measure(Instant now, Stamp arrived, Number number, wire::Hold hold) noexcept {
  const Scoreboard::Entry& entry = scoreboard_[number];
  const Duration time = arrived.time - entry.sent - hold.time;
  if (time < 0ns) return;
  measured_ = arrived.time;
  // The first copy of a repeated packet is nearly always lost. Timers must not count on that, but a
  // controller must go on hearing from a flow that does nothing but repair.
  if (!entry.repeated) round_trip_.on_sample(time);
  const bool exact = arrived.exact && hold.exact;
  if (exact && !entry.repeated) {
    least_delay_.on_sample(now, time);
    in_transit_ = static_cast<std::uint32_t>(
        std::min(least_delay_.value(), kLongestTransit).count() * kTransitRate);
  }
  (entry.fetched ? inbound_ : outbound_)
      .controller()
      .on_sample(now, {entry.sent, exact ? std::optional{time} : std::nullopt});
}

void Requester::settle(Instant now, const Scoreboard::Losses& losses) noexcept {
  const std::uint64_t before = charge_up_to(0, unacked_);
  const std::uint32_t widest = window_for(attributes_.peer_window);
  const bool limited = window_ != widest && charge_up_to(cursor_, next_) - before > window_ / 2;
  for (const Number end = scoreboard_.settle(); unacked_ < end;) {
    advance(now, std::min(end, queue_.front().end));
  }
  if (limited) [[unlikely]] {
    const std::uint64_t grown = window_ + charge_up_to(0, unacked_) - before;
    window_ = static_cast<std::uint32_t>(std::min<std::uint64_t>(widest, grown));
  }
  loans_.on_read(unacked_);
  if (losses.pushed + losses.fetched == 0) [[likely]] {
    return;
  }
  loans_.write_off();
  if (losses.pushed != 0) outbound_.controller().on_loss(losses.pushed);
  if (losses.fetched != 0) inbound_.controller().on_loss(losses.fetched);
  probe_timeout_.on_loss(now);
  if (losses.oldest) setbacks_ = std::min<std::uint8_t>(setbacks_ + 1, kManySetbacks);
  if (setbacks_ < kManySetbacks) backoff_ = 0;
  if (!waiting_rnr_) restart_timer(now);
}

void Requester::on_nak(Instant now, wire::Syndrome syndrome) noexcept {
  if (wire::is_rnr_nak(syndrome)) {
    if (!attributes_.extended) rewind();
    waiting_rnr_ = true;
    setbacks_ = kManySetbacks;
    // A receiver that stays unready is computing, and is asked less and less often.
    deadline_ = now + std::min(kLongestTimeout, wire::rnr_delay(syndrome) * (1 << backoff_ / 2));
  } else if (syndrome == wire::Syndrome::kSequenceError) {
    on_loss();
  } else if (syndrome == wire::Syndrome::kRemoteAccessError) {
    fail(CompletionStatus::kRemoteAccess);
  } else {
    const bool invalid = syndrome == wire::Syndrome::kInvalidRequest;
    fail(invalid ? CompletionStatus::kInvalidRequest : CompletionStatus::kRemoteOperation);
  }
}

void Requester::on_response(Instant now, Stamp arrived, const wire::Packet& response) noexcept {
  const Number number = number_of(response.psn);
  if (number < unacked_ || number >= highest_ || failed_) [[unlikely]] {
    ++(number < unacked_ ? context_.counters.dropped_duplicate : context_.counters.dropped_stray);
    return;
  }
  unanswered_ = {};
  if (attributes_.extended) return on_engine_response(now, arrived, number, response);
  if (number != unacked_ && !acknowledge(now, number, false)) [[unlikely]] {
    ++context_.counters.dropped_out_of_order;
    on_loss();
    return;
  }
  if (place(queue_.front(), number, response)) advance(now, number + 1);
}

Run Requester::expected_run() const noexcept {
  if (!attributes_.extended || unacked_ == next_ ||
      queue_.front().request.kind != WorkKind::kRead) {
    return {};
  }
  const Work& work = queue_.front();
  const Number count = scoreboard_.outstanding(
      std::min({work.end, next_, unacked_ + Socket::kMaxSegments}) - unacked_);
  const MutableBytes place = work.request.buffer.subspan((unacked_ - work.first) * attributes_.mtu,
                                                         size_of(work, unacked_, count));
  if (!context_.keys.covers(work.request.lkey, place, device::Access::kLocalWrite)) return {};
  return {wire::Opcode::kReadResponseOnly, Psn{unacked_}, place};
}

void Requester::on_run(Instant now, std::uint32_t count) noexcept {
  reserved_reads_ -= std::min(reserved_reads_, count * charge(attributes_.mtu));
  scoreboard_.on_responses(count);
  settle(now, {});
}

// A response has its own place, so it need not wait for earlier ones.
void Requester::on_engine_response(Instant now, Stamp arrived, Number number,
                                   const wire::Packet& response) noexcept {
  const Scoreboard::Entry& entry = scoreboard_[number];
  if (entry.fetched && entry.state == Scoreboard::State::kArrived) [[unlikely]] {
    return ++context_.counters.dropped_duplicate;
  }
  if (!place(work_of(number), number, response)) return;
  if (arrived.time != measured_) measure(now, arrived, number, wire::Hold::decode(response.msn));
  if (number != unacked_) {
    last_early_response_ = std::max(last_early_response_, number);
    if (!waiting_rnr_) restart_timer(now);
  }
  settle(now, scoreboard_.on_response(number));
}

bool Requester::place(const Work& work, Number number, const wire::Packet& response) noexcept {
  const bool atomic = response.opcode == wire::Opcode::kAtomicAcknowledge;
  const Bytes data = atomic ? std::as_bytes(std::span{&response.original, 1}) : response.payload;
  const MutableBytes target = part(work, number);
  if (!work.fetches() || atomic == (work.request.kind == WorkKind::kRead) ||
      data.size() != target.size()) [[unlikely]] {
    ++context_.counters.dropped_malformed;
    return false;
  }
  // Nothing is pinned, so the memory may have another use by now.
  if (!context_.keys.covers(work.request.lkey, target, device::Access::kLocalWrite)) [[unlikely]] {
    fail(CompletionStatus::kLocalProtection);
    return false;
  }
  copy_bytes(target.data(), data);
  reserved_reads_ -= std::min(reserved_reads_, charge(data.size()));
  return true;
}

bool Requester::acknowledge(Instant now, Number end, bool timed) noexcept {
  while (unacked_ < end) {
    const Work& work = queue_.front();
    if (work.fetches()) return false;
    if (timed && work.end == end && work.sent != Instant{}) round_trip_.on_sample(now - work.sent);
    advance(now, std::min(end, work.end));
  }
  return true;
}

// `unacked` lies in the oldest request, or is its end.
void Requester::advance(Instant now, Number unacked) noexcept {
  loss_window_.on_delivered(static_cast<std::uint32_t>(unacked - unacked_));
  unacked_ = unacked;
  next_ = std::max(next_, unacked);  // What was taken for lost may only have been late.
  if (unacked == queue_.front().end) complete_oldest(CompletionStatus::kOk);
  if (asked_up_to_ < unacked) {
    asked_up_to_ = unacked;
    charge_asked_up_to_ = charge_up_to(0, unacked);
  }
  while (!fetch_ends_.empty() && fetch_ends_.front() <= unacked) {
    fetch_ends_.pop_front();
    if (fetch_ends_.empty()) reserved_reads_ = 0;
  }
  recovering_ = waiting_rnr_ = false;
  backoff_ = setbacks_ = 0;
  waiting_since_ = now;
  restart_timer(now);
}

void Requester::complete_oldest(CompletionStatus outcome) {
  const device::SendRequest& request = queue_.front().request;
  Ring<device::Completion>& done = context_.completions;
  if (!queue_.front().is_message) {
    if (request.signalled || outcome != CompletionStatus::kOk) {
      done.push_back({request.context, request.kind, outcome, attributes_.local,
                      static_cast<std::uint32_t>(request.buffer.size())});
    }
  } else if (outcome != CompletionStatus::kOk) {
    if (!std::exchange(message_failed_, true)) {
      done.push_back({nullptr, WorkKind::kFailure, outcome, attributes_.local});
    }
  } else if (!done.empty() && done.back().kind == WorkKind::kAcknowledged &&
             done.back().qpn == attributes_.local) {
    ++done.back().length;
  } else {
    done.push_back({nullptr, WorkKind::kAcknowledged, outcome, attributes_.local, 1});
  }
  queue_.pop_front();
  if (cursor_ != 0) --cursor_;
}

void Requester::restart_timer(Instant now) noexcept {
  timer_started_ = now;
  deadline_ = unacked_ < next_ ? now + timeout(now) : kNever;
}

Duration Requester::timeout(Instant now) const noexcept {
  const Duration least = fetch_ends_.empty() ? kLossySlack : kLossyReadSlack;
  const Duration slack = attributes_.extended ? probe_timeout_.slack(now, least) : kVerbsSlack;
  const Duration first = round_trip_.bound() + slack;
  return std::max(first, std::min(kLongestTimeout, first * (1 << backoff_)));
}

std::uint32_t Requester::packets_allowed() const noexcept {
  return setbacks_ < kManySetbacks ? loss_window_.packets() : 1;
}

void Requester::on_timeout(Instant now) noexcept {
  const Duration waited = timeout(now);
  backoff_ = std::min<std::uint8_t>(backoff_ + 1, 13);
  if (!std::exchange(waiting_rnr_, false) && unacked_ < next_) {
    ++context_.counters.timeouts;
    unanswered_ += waited;
    if (unanswered_ >= patience_) return fail(CompletionStatus::kRetryExceeded);
    recovering_ = false;
    if (attributes_.extended) {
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
  ack_wanted_up_to_ = end_;
  fetch_ends_.clear();
  reserved_reads_ = 0;
}

void Requester::fail(CompletionStatus outcome) noexcept {
  failed_ = true;
  while (!queue_.empty()) complete_oldest(std::exchange(outcome, CompletionStatus::kFlushed));
  unacked_ = highest_ = end_;
  unsent_ = 0;
  rewind();
  scoreboard_.clear();
  query_wanted_ = repair_unconfirmed_ = waiting_rnr_ = false;
  deadline_ = kNever;
}

}  // namespace roceway::engine
