#include "device/engine/rc/requester/requester.h"

#include <algorithm>
#include <optional>

#include "device/engine/udp/socket.h"

namespace roceway::engine {
namespace {

using device::CompletionStatus;
using device::WorkKind;

// Once kManyRequests wait for an acknowledgement, asking every kPacketsPerAck keeps them few.
constexpr std::size_t kManyRequests = 16;
constexpr std::uint32_t kPacketsPerAck = 64;

// A NIC tells of congestion in DCQCN's way, and not how long it held a packet.
congestion::Flow make_flow(const Requester::Resources& resources,
                           const QueuePairAttributes& attributes) {
  const bool as_chosen = attributes.extended || resources.congestion == CongestionControl::kOff;
  return {as_chosen ? resources.congestion : CongestionControl::kDcqcn,
          attributes.mtu + kPacketOverhead, resources.wall_offset};
}

// Whether a NAK is one that sending again does not cure.
constexpr bool is_refusal(wire::Syndrome nak) noexcept {
  return !wire::is_rnr_nak(nak) && nak != wire::Syndrome::kSequenceError;
}

}  // namespace

Requester::Requester(const Resources& resources, const QueuePairAttributes& attributes, Psn first,
                     const device::RcParameters& parameters)
    : counters_{resources.counters},
      remote_{attributes.remote},
      mtu_{attributes.mtu},
      extended_{attributes.extended},
      queue_{attributes, first, resources.keys, resources.completions},
      window_{attributes.peer_window},
      reads_{attributes, parameters.remote.max_reads},
      acks_{queue_.unacked()},
      timers_{attributes.extended, parameters.timeout},
      outbound_{make_flow(resources, attributes)},
      inbound_{make_flow(resources, attributes)},
      scoreboard_{queue_.unacked()},
      loans_{resources.slots} {}

void Requester::post(const device::SendRequest& request, bool is_message) {
  queue_.post(request, is_message);
  if (failed()) [[unlikely]] {
    fail(CompletionStatus::kFlushed);
  }
}

bool Requester::poll_packet(Instant now, wire::Packet& packet, std::uint32_t longest) noexcept {
  timers_.on_poll(now, queue_.in_flight() == 0);
  repeating_ = scoreboard_.has_lost();
  if (repeating_ ? next_repair(now, packet)
                 : queue_.next() != queue_.end() && next_request(now, packet, longest)) {
    timers_.on_request_sent(now, awaiting());
    return true;
  }
  if (!acks_.is_query_due()) return false;
  repeating_ = true;
  make_query(packet);
  timers_.on_query_sent(now, awaiting());
  return true;
}

bool Requester::next_request(Instant now, wire::Packet& packet, PacketNumber longest) noexcept {
  const Work& work = queue_.current();
  if (work.fault != CompletionStatus::kOk) [[unlikely]] {
    if (queue_.fully_sent() == 0) fail(work.fault);
    return false;
  }
  const bool fenced = work.request.fenced && queue_.next() == work.first && !reads_.empty();
  if (timers_.is_in_rnr_wait() || fenced || queue_.in_flight() >= packets_allowed()) return false;

  const bool again = queue_.next() < queue_.highest();
  const bool made =
      work.fetches() ? next_fetch(now, work, packet) : next_data(now, work, packet, longest);
  if (!made) return false;
  if (again) ++counters_.retransmissions;
  acks_.on_request(queue_, packet);
  return true;
}

bool Requester::next_data(Instant now, const Work& work, wire::Packet& packet,
                          PacketNumber longest) noexcept {
  PacketNumber count = 1;
  if (extended_) {
    const auto room = window_.room_for_next(queue_, counters_.budget_stalls);
    if (!room) return false;
    if (longest > 1) count = std::min(longest, run_length(work, *room));
  }
  if (!admit(now, work, queue_.next(), count)) return false;
  make_request(now, work, queue_.next(), count, packet);
  const std::size_t earlier = queue_.fully_sent();
  queue_.on_sent(now, count);

  // A write has no reply to wait for but its acknowledgement.
  const bool write = work.request.kind == WorkKind::kWrite;
  const bool awaited =
      queue_.next() == work.end && (write || !extended_ || acks_.is_wanted_at(work.end));
  packet.ack_request = awaited || is_time_to_ask(earlier);
  return true;
}

// Only the middle packets of a message are alike, and so can form a run.
PacketNumber Requester::run_length(const Work& work, std::uint64_t room) const noexcept {
  if (queue_.next() == work.first || outbound_.is_paced()) return 1;
  const std::size_t window = outbound_.window();
  const std::size_t allowed =
      std::min(outbound_.step(), window - std::min(window, scoreboard_.in_flight(false)));
  return std::max<PacketNumber>(
      1, std::min({work.end - 1 - queue_.next(), room / charge(mtu_),
                   allowed / (mtu_ + kPacketOverhead), packets_allowed() - queue_.in_flight()}));
}

bool Requester::is_time_to_ask(std::size_t earlier) const noexcept {
  const PacketNumber packets = acks_.packets_unasked(queue_);
  if (packets >= packets_allowed() / 2) return true;
  if (packets >= kPacketsPerAck && (!extended_ || earlier >= kManyRequests)) return true;
  if (!extended_) return false;
  // An exchange within half of the window needs no more than the acknowledgements on its replies.
  const std::uint64_t unasked = acks_.charge_unasked(queue_);
  if (unasked >= window_.size() / 4 && window_.is_over_half_full(queue_)) return true;
  // A full packet is charged about twice its size.
  return unasked / 2 >= std::max<std::size_t>(outbound_.step(), wire::kMaxMtu) ||
         !outbound_.fits(scoreboard_.in_flight(false), mtu_ + kPacketOverhead);
}

bool Requester::next_fetch(Instant now, const Work& work, wire::Packet& packet) noexcept {
  const PacketNumber first = queue_.next();
  const PacketNumber largest = reads_.largest_request(inbound_, packets_allowed());
  const PacketNumber count = reads_.next_count(queue_, largest, window_.in_transit());
  if (count == 0 || !admit(now, work, first, count)) return false;
  reads_.on_request(first + count, queue_.part(work, first, count).size());
  make_request(now, work, first, count, packet);
  queue_.on_sent(now, count);
  return true;
}

// A lost packet keeps its place in the send window and the read window.
bool Requester::next_repair(Instant now, wire::Packet& packet) noexcept {
  const PacketNumber first = scoreboard_.first_lost();
  if (timers_.is_in_rnr_wait() || (timers_.is_stuck() && first != queue_.unacked())) return false;
  const Work& work = queue_.work_of(first);
  PacketNumber end = first + 1;
  if (work.fetches()) {
    const PacketNumber largest = reads_.largest_request(inbound_, packets_allowed());
    const PacketNumber limit = std::min({work.end, queue_.next(), first + largest});
    while (end < limit && scoreboard_[end].state == Scoreboard::State::kLost) ++end;
  }
  if (!admit(now, work, first, end - first)) return false;
  make_request(now, work, first, end - first, packet);
  ++counters_.retransmissions;
  // A path that never carries this packet is left to the timer, which backs off.
  packet.ack_request = timers_.is_stuck();
  acks_.on_repair(!timers_.is_stuck());
  return true;
}

bool Requester::admit(Instant now, const Work& work, PacketNumber first,
                      PacketNumber count) noexcept {
  const congestion::Flow& flow = work.fetches() ? inbound_ : outbound_;
  // The oldest packet always fits, as all others in flight may be waiting for it.
  const std::size_t in_flight =
      first == queue_.unacked() ? 0 : scoreboard_.in_flight(work.fetches());
  if (!flow.fits(in_flight, queue_.part(work, first, count).size() + count * kPacketOverhead)) {
    return false;
  }
  if (now >= flow.ready_at()) [[likely]] {
    return true;
  }
  timers_.pace_until(flow.ready_at());
  return false;
}

void Requester::make_request(Instant now, const Work& work, PacketNumber first, PacketNumber count,
                             wire::Packet& packet) noexcept {
  const bool fetches = work.fetches();
  const Bytes data = queue_.part(work, first, count);
  queue_.make_packet(work, first, data, packet);
  if (extended_) {
    if (fetches) packet.solicited = reads_.may_have_unread(queue_.unacked());
    scoreboard_.start_transmission();
    const PacketNumber alike = first == queue_.highest() ? count - 1 : 0;
    scoreboard_.on_sent_new(now, alike, mtu_ + kPacketOverhead, fetches);
    for (PacketNumber number = first + alike; number < first + count; ++number) {
      scoreboard_.on_sent(now, number, queue_.part(work, number).size() + kPacketOverhead, fetches);
    }
  }
  congestion::Flow& flow = fetches ? inbound_ : outbound_;
  flow.on_sent(now, data.size() + count * kPacketOverhead, scoreboard_.in_flight(fetches));
}

void Requester::make_query(wire::Packet& packet) noexcept {
  const wire::AckExtension query{.kind = wire::AckExtension::Kind::kQuery,
                                 .probe = scoreboard_.start_transmission()};
  packet = {.opcode = wire::Opcode::kAcknowledge,
            .destination = remote_,
            .psn = Psn{queue_.next()},
            .payload = query.encode(query_)};
  acks_.on_query(queue_);
}

void Requester::on_ack(Instant now, Stamp arrived, const wire::Packet& ack,
                       const wire::AckExtension* extension) noexcept {
  const bool positive = wire::is_ack(ack.syndrome);
  // An ACK names the last packet that arrived, and a NAK the first that did not.
  const PacketNumber named = queue_.number_of(ack.psn);
  const PacketNumber end = positive ? named + 1 : named;
  if (end > queue_.highest() || end < queue_.unacked() || failed()) [[unlikely]] {
    ++(end < queue_.unacked() ? counters_.dropped_duplicate : counters_.dropped_stray);
    return;
  }
  timers_.on_answer();
  if (extension != nullptr) {
    on_report(now, arrived, end, ack.syndrome, *extension);
    return;
  }
  const bool complete = acknowledge(now, end, true);
  const bool nak = !positive && named < queue_.highest();
  // A responder that has refused a request serves no more, so its lost responses stay lost.
  if (nak && (complete || is_refusal(ack.syndrome))) {
    on_nak(now, ack.syndrome);
  } else if (!complete) {
    on_gap();
  }
}

void Requester::on_response(Instant now, Stamp arrived, const wire::Packet& response) noexcept {
  const PacketNumber number = queue_.number_of(response.psn);
  if (number < queue_.unacked() || number >= queue_.highest() || failed()) [[unlikely]] {
    ++(number < queue_.unacked() ? counters_.dropped_duplicate : counters_.dropped_stray);
    return;
  }
  timers_.on_answer();
  if (extended_) {
    on_engine_response(now, arrived, number, response);
  } else if (number != queue_.unacked() && !acknowledge(now, number, false)) [[unlikely]] {
    ++counters_.dropped_out_of_order;
    on_gap();
  } else if (place(queue_.oldest(), number, response)) {
    advance(now, number + 1);
  }
}

void Requester::on_timeout(Instant now) noexcept {
  using Expiry = RequesterTimers::Expiry;
  const Expiry expiry = timers_.on_deadline(now, awaiting());
  if (expiry != Expiry::kResume) {
    ++counters_.timeouts;
    if (expiry == Expiry::kGiveUp) {
      fail(CompletionStatus::kRetryExceeded);
      return;
    }
    if (extended_) {
      acks_.want_query();
    } else {
      go_back();
    }
  }
  timers_.restart(now, awaiting());
}

void Requester::on_carried_ack(Instant now, Stamp arrived, const wire::CarriedAck& ack) noexcept {
  const PacketNumber end = queue_.number_of(ack.expected);
  if (end <= scoreboard_.executed() || end > queue_.highest()) return;
  timers_.on_answer();
  if (ack.delay < wire::CarriedAck::kLongestDelay && !scoreboard_[end - 1].fetched) {
    measure(now, arrived, end - 1, {ack.delay});
  }
  scoreboard_.on_executed(end);
  retire_acked(now, {});
}

void Requester::on_report(Instant now, Stamp arrived, PacketNumber end, wire::Syndrome syndrome,
                          const wire::AckExtension& report) noexcept {
  const bool nak = !wire::is_ack(syndrome) && end < queue_.next();
  if (!wire::is_ack(syndrome) && is_refusal(syndrome)) [[unlikely]] {
    // The NAK may be about a repeated read, so the rest of the report does not start at `end`.
    scoreboard_.on_executed(end);
    retire_acked(now, {});
    if (nak) on_nak(now, syndrome);
    return;
  }
  if (end < scoreboard_.executed()) return;
  if (end > scoreboard_.executed() && !scoreboard_[end - 1].fetched) {
    measure(now, arrived, end - 1, report.delay);
  }
  const bool not_ready = nak && wire::is_rnr_nak(syndrome);
  if (not_ready) scoreboard_.on_refused(end);
  retire_acked(now, scoreboard_.on_report(end, report));
  if (not_ready) on_nak(now, syndrome);
}

// A response has its own place in the buffer, so it need not wait for earlier responses.
void Requester::on_engine_response(Instant now, Stamp arrived, PacketNumber number,
                                   const wire::Packet& response) noexcept {
  const Scoreboard::Entry& entry = scoreboard_[number];
  if (entry.fetched && entry.state == Scoreboard::State::kArrived) [[unlikely]] {
    ++counters_.dropped_duplicate;
    return;
  }
  if (!place(queue_.work_of(number), number, response)) return;
  if (arrived.time != measured_)
    measure(now, arrived, number, wire::AckDelay::decode(response.msn));
  if (number != queue_.unacked()) {
    reads_.on_early_response(number);
    timers_.restart(now, awaiting());
  }
  retire_acked(now, scoreboard_.on_response(number));
}

Run Requester::expected_run() const noexcept {
  if (!extended_ || queue_.in_flight() == 0 || queue_.oldest().request.kind != WorkKind::kRead) {
    return {};
  }
  const Work& work = queue_.oldest();
  const PacketNumber first = queue_.unacked();
  const PacketNumber end = std::min({work.end, queue_.next(), first + Socket::kMaxSegments});
  const MutableBytes place = queue_.part(work, first, scoreboard_.outstanding(end - first));
  if (!queue_.is_writable(work, place)) return {};
  return {wire::Opcode::kReadResponseOnly, Psn{first}, place};
}

void Requester::on_run(Instant now, std::uint32_t count) noexcept {
  reads_.on_responses(count * charge(mtu_));
  scoreboard_.on_responses(count);
  retire_acked(now, {});
}

void Requester::measure(Instant now, Stamp arrived, PacketNumber number,
                        wire::AckDelay delay) noexcept {
  const Scoreboard::Entry& entry = scoreboard_[number];
  const Duration time = arrived.time - entry.sent - delay.time;
  if (time < 0ns) return;
  measured_ = arrived.time;
  // The first copy of a repeated packet is nearly always lost. Timers must not count on that, but a
  // controller must go on hearing from a flow that does nothing but repair.
  if (!entry.repeated) timers_.on_round_trip(time);
  const bool exact = arrived.exact && delay.exact;
  if (exact && !entry.repeated) window_.on_fabric_delay(now, time);
  congestion::Flow& flow = entry.fetched ? inbound_ : outbound_;
  flow.controller().on_sample(now, {entry.sent, exact ? std::optional{time} : std::nullopt});
}

void Requester::retire_acked(Instant now, const Scoreboard::Losses& losses) noexcept {
  const std::uint64_t before = queue_.charge_acknowledged();
  const bool grows = window_.should_grow(queue_);
  for (const PacketNumber end = scoreboard_.retire_arrived(); queue_.unacked() < end;) {
    advance(now, std::min(end, queue_.oldest().end));
  }
  if (grows) [[unlikely]] {
    window_.grow(queue_.charge_acknowledged() - before);
  }
  loans_.on_read(queue_.unacked());
  if (losses.pushed + losses.fetched == 0) [[likely]] {
    return;
  }
  loans_.write_off();
  if (losses.pushed != 0) outbound_.controller().on_loss(losses.pushed);
  if (losses.fetched != 0) inbound_.controller().on_loss(losses.fetched);
  timers_.on_reported_loss(now, losses.oldest, awaiting());
}

bool Requester::acknowledge(Instant now, PacketNumber end, bool timed) noexcept {
  while (queue_.unacked() < end) {
    const Work& work = queue_.oldest();
    if (work.fetches()) return false;
    if (timed && work.end == end && work.sent != Instant{}) timers_.on_round_trip(now - work.sent);
    advance(now, std::min(end, work.end));
  }
  return true;
}

void Requester::on_gap() noexcept {
  if (go_back_n_.is_recovering() || queue_.in_flight() == 0) return;
  timers_.on_gap();
  go_back();
}

void Requester::go_back() noexcept {
  go_back_n_.on_go_back();
  rewind();
  timers_.on_go_back();
}

bool Requester::place(const Work& work, PacketNumber number,
                      const wire::Packet& response) noexcept {
  const bool atomic = response.opcode == wire::Opcode::kAtomicAcknowledge;
  const Bytes data = atomic ? std::as_bytes(std::span{&response.original, 1}) : response.payload;
  const MutableBytes target = queue_.part(work, number);
  if (!work.fetches() || atomic == (work.request.kind == WorkKind::kRead) ||
      data.size() != target.size()) [[unlikely]] {
    ++counters_.dropped_malformed;
    return false;
  }
  if (!queue_.is_writable(work, target)) [[unlikely]] {
    fail(CompletionStatus::kLocalProtection);
    return false;
  }
  copy_bytes(target.data(), data);
  reads_.on_responses(charge(data.size()));
  return true;
}

void Requester::advance(Instant now, PacketNumber unacked) noexcept {
  go_back_n_.on_acknowledged(static_cast<std::uint32_t>(unacked - queue_.unacked()));
  queue_.acknowledge(unacked);
  acks_.on_acknowledged(queue_);
  reads_.on_acknowledged(unacked);
  timers_.on_progress(now, awaiting());
}

void Requester::on_nak(Instant now, wire::Syndrome syndrome) noexcept {
  if (wire::is_rnr_nak(syndrome)) {
    if (!extended_) rewind();
    timers_.on_rnr_nak(now, syndrome);
  } else if (syndrome == wire::Syndrome::kSequenceError) {
    on_gap();
  } else if (syndrome == wire::Syndrome::kRemoteAccessError) {
    fail(CompletionStatus::kRemoteAccess);
  } else {
    const bool invalid = syndrome == wire::Syndrome::kInvalidRequest;
    fail(invalid ? CompletionStatus::kInvalidRequest : CompletionStatus::kRemoteOperation);
  }
}

void Requester::rewind() noexcept {
  queue_.rewind();
  acks_.on_rewound(queue_);
  reads_.clear();
}

void Requester::fail(CompletionStatus status) noexcept {
  queue_.fail(status);
  rewind();
  scoreboard_.clear();
  acks_.cancel_query();
  timers_.stop();
}

}  // namespace roceway::engine
