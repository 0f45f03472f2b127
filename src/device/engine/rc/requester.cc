#include "device/engine/rc/requester.h"

#include <algorithm>
#include <cstring>

#include "device/engine/udp/socket.h"

namespace roceway::engine {
namespace {

using device::CompletionStatus;
using device::WorkKind;
using wire::Opcode;

// Once so many requests wait for an acknowledgement, asking this often keeps them few.
constexpr std::size_t kManyRequests = 16;
constexpr std::uint32_t kPacketsPerAck = 64;
// The controllers start with no limit, so a new flow is kept to this, which is about 100 KiB of
// data. It doubles each round trip in which it is in the way.
constexpr std::uint32_t kFirstWindow = 160 << 10;

// A NIC tells of congestion in DCQCN's way, and not how long it held a packet.
CongestionControl algorithm_for(const Context& context,
                                const QueuePairAttributes& attributes) noexcept {
  const CongestionControl chosen = context.options.congestion;
  return attributes.extended || chosen == CongestionControl::kOff ? chosen
                                                                  : CongestionControl::kDcqcn;
}

}  // namespace

Requester::Requester(Context& context, const QueuePairAttributes& attributes, Psn first,
                     const device::RcParameters& parameters)
    : context_{context},
      attributes_{attributes},
      max_reads_{std::clamp<std::uint8_t>(parameters.remote.max_reads, 1, kMaxReads)},
      window_{std::min(attributes.peer_window, kFirstWindow)},
      patience_{parameters.patience},
      unacked_{Number{kMask24} + 1 + first.value()},  // With room below it for old PSNs.
      next_{unacked_},
      highest_{unacked_},
      end_{unacked_},
      scoreboard_{unacked_},
      outbound_{algorithm_for(context, attributes), attributes.mtu + kPacketOverhead,
                context.options.wall_offset},
      inbound_{algorithm_for(context, attributes), attributes.mtu + kPacketOverhead,
               context.options.wall_offset},
      asked_up_to_{unacked_} {}

void Requester::post(const device::SendRequest& request, bool is_message) {
  const CompletionStatus fault = check(request);
  const std::uint32_t packets =
      fault == CompletionStatus::kOk ? packet_count(request.buffer.size(), attributes_.mtu) : 1;
  queue_.push_back({request, fault, is_message, end_, end_ + packets, charge_posted_});
  end_ += packets;
  if (request.kind == WorkKind::kSend) ++unsent_;
  if (!queue_.back().fetches() && fault == CompletionStatus::kOk) {
    charge_posted_ += charge_of_message(request.buffer.size(), attributes_.mtu);
  }
  if (failed_) [[unlikely]] {
    fail(CompletionStatus::kFlushed);
  }
}

CompletionStatus Requester::check(const device::SendRequest& request) const noexcept {
  const bool atomic = request.kind > WorkKind::kRead;
  if (request.kind > WorkKind::kFetchAdd) return CompletionStatus::kInvalidRequest;
  if (request.buffer.size() > kMaxMessage || (atomic && request.buffer.size() != 8)) {
    return CompletionStatus::kLocalLength;
  }
  const auto access =
      request.kind >= WorkKind::kRead ? device::Access::kLocalWrite : device::Access::kNone;
  return context_.keys.covers(request.lkey, request.buffer, access)
             ? CompletionStatus::kOk
             : CompletionStatus::kLocalProtection;
}

void Requester::request_ack() noexcept {
  ack_wanted_up_to_ = end_;
  if (attributes_.extended && next_ == end_ && asked_up_to_ < end_) query_wanted_ = true;
}

bool Requester::poll_packet(Instant now, wire::Packet& packet, std::uint32_t longest) noexcept {
  if (unacked_ == next_) waiting_since_ = now;
  resume_at_ = kNever;
  repeating_ = scoreboard_.has_lost();
  if (repeating_ ? !next_repair(now, packet)
                 : cursor_ == queue_.size() || !next_request(now, packet, longest)) {
    if (!query_wanted_ && !repair_unconfirmed_) return false;
    repeating_ = true;
    make_query(packet);
    if (deadline_ == kNever) restart_timer(now);
  } else {
    time_request(now);
  }
  return true;
}

void Requester::time_request(Instant now) noexcept {
  // A later packet shows an engine a gap, so the timer is for the last of a burst.
  const bool put_off =
      attributes_.extended && backoff_ == 0 && now < waiting_since_ + congestion::kAckDelay;
  if (deadline_ == kNever || (put_off && now != timer_started_)) restart_timer(now);
}

bool Requester::next_request(Instant now, wire::Packet& packet, Number longest) noexcept {
  Work& work = queue_[cursor_];
  if (work.fault != CompletionStatus::kOk) [[unlikely]] {
    if (cursor_ == 0) fail(work.fault);
    return false;
  }
  const bool fenced = work.request.fenced && next_ == work.first && !fetch_ends_.empty();
  if (waiting_rnr_ || fenced || next_ - unacked_ >= packets_allowed()) return false;

  const bool again = next_ < highest_;
  if (!(work.fetches() ? next_fetch(now, work, packet) : next_data(now, work, packet, longest)))
    return false;
  packet.ack_request |= std::exchange(repair_unconfirmed_, false);
  if (again) ++context_.counters.retransmissions;
  highest_ = std::max(highest_, next_);
  if (next_ == work.end) {
    work.sent = again ? Instant{} : now;
    if (!again && work.request.kind == WorkKind::kSend) --unsent_;
    ++cursor_;
  }
  if (packet.ack_request) {
    asked_up_to_ = next_;
    charge_asked_up_to_ = charge_up_to(cursor_, next_);
  }
  return true;
}

bool Requester::next_data(Instant now, const Work& work, wire::Packet& packet,
                          Number longest) noexcept {
  const std::uint64_t before = charge_up_to(cursor_, next_);
  const std::uint64_t acknowledged = charge_up_to(0, unacked_);
  const std::uint64_t room = window_ - std::min<std::uint64_t>(window_, before - acknowledged);
  // A batch costs much the same whatever its length, so none starts in a sliver of the window.
  const std::uint64_t needed =
      window_full_ || next_ == work.first
          ? std::min<std::uint64_t>(charge_up_to(cursor_ + 1, work.end) - before, window_ / 3)
          : 0;
  if (attributes_.extended && before != acknowledged &&
      room < std::max<std::uint64_t>(needed, charge(part(work, next_).size()))) [[unlikely]] {
    if (!std::exchange(window_full_, true)) ++context_.counters.budget_stalls;
    return false;
  }
  window_full_ = false;
  const Number count = longest > 1 ? std::min(longest, run_length(work, room)) : 1;
  if (!admit(now, work, next_, count)) return false;
  make_request(now, work, next_, count, packet);
  next_ += count;
  const std::uint64_t charged = charge_up_to(cursor_ + (next_ == work.end ? 1 : 0), next_);
  const std::uint64_t in_flight = charged - acknowledged;

  // A write has no reply to wait for but its acknowledgement.
  const bool write = work.request.kind == WorkKind::kWrite;
  const bool awaited =
      next_ == work.end && (write || !attributes_.extended || next_ == ack_wanted_up_to_);
  packet.ack_request = awaited || is_time_to_ask(charged, in_flight);
  return true;
}

// Only middle packets are alike.
Requester::Number Requester::run_length(const Work& work, std::uint64_t room) const noexcept {
  if (!attributes_.extended || next_ == work.first || outbound_.is_paced()) return 1;
  const std::size_t size = attributes_.mtu + kPacketOverhead;
  const std::size_t window = outbound_.window();
  const std::size_t allowed =
      std::min(outbound_.step(), window - std::min(window, scoreboard_.in_flight(false)));
  return std::max<Number>(1, std::min({work.end - 1 - next_, room / charge(attributes_.mtu),
                                       allowed / size, unacked_ + packets_allowed() - next_}));
}

bool Requester::is_time_to_ask(std::uint64_t charged, std::uint64_t in_flight) const noexcept {
  const Number packets = next_ - asked_up_to_;
  if (packets >= packets_allowed() / 2) return true;
  if (packets >= kPacketsPerAck && (!attributes_.extended || cursor_ >= kManyRequests)) return true;
  if (!attributes_.extended) return false;
  // An exchange within half of the window needs no more than the acknowledgements on its replies.
  // A full packet is charged about twice its size.
  const std::uint64_t unasked = charged - charge_asked_up_to_;
  return (in_flight > window_ / 2 && unasked >= window_ / 4) ||
         unasked / 2 >= std::max<std::size_t>(outbound_.step(), wire::kMaxMtu) ||
         !outbound_.fits(scoreboard_.in_flight(false), attributes_.mtu + kPacketOverhead);
}

bool Requester::next_fetch(Instant now, const Work& work, wire::Packet& packet) noexcept {
  if (fetch_ends_.size() >= max_reads_) return false;
  // A third of the window, so that one request is answered while the next is on its way. It is in
  // whole batches, as a short one costs a system call too.
  const Number batch =
      std::min(Socket::kMaxSegments, Socket::kMaxSendSize / (attributes_.mtu + 20));
  const std::uint32_t window = window_for(attributes_.window);
  Number most = std::max(1U, window / 3 / charge(attributes_.mtu));
  if (attributes_.extended) most = std::min(most, piece());
  if (most > batch) most -= most % batch;
  // A verbs peer takes a repeated read only if it ends where it ended the first time.
  const Number count =
      std::min(work.end - next_, attributes_.extended ? most : most - (next_ - work.first) % most);
  const auto needed =
      static_cast<std::uint32_t>(charge_of_message(size_of(work, next_, count), attributes_.mtu));
  if (reserved_reads_ != 0 && reserved_reads_ + needed > window) return false;
  if (!admit(now, work, next_, count)) return false;
  reserved_reads_ += needed;
  make_request(now, work, next_, count, packet);
  next_ += count;
  fetch_ends_.push_back(next_);
  return true;
}

// What was lost keeps its place in the windows.
bool Requester::next_repair(Instant now, wire::Packet& packet) noexcept {
  const Number first = scoreboard_.first_lost();
  if (waiting_rnr_ || (setbacks_ >= kManySetbacks && first != unacked_)) return false;
  const Work& work = work_of(first);
  const Number limit = work.fetches() ? std::min({work.end, next_, first + piece()}) : first + 1;
  Number end = first + 1;
  while (end < limit && scoreboard_[end].state == Scoreboard::State::kLost) ++end;
  if (!admit(now, work, first, end - first)) return false;
  make_request(now, work, first, end - first, packet);
  ++context_.counters.retransmissions;
  packet.ack_request = setbacks_ >= kManySetbacks;
  // A path that never carries this packet is left to the timer, which backs off.
  repair_unconfirmed_ = setbacks_ < kManySetbacks;
  return true;
}

bool Requester::admit(Instant now, const Work& work, Number first, Number count) noexcept {
  const congestion::Flow& flow = work.fetches() ? inbound_ : outbound_;
  // All else in flight may be waiting for the oldest.
  const std::size_t in_flight = first == unacked_ ? 0 : scoreboard_.in_flight(work.fetches());
  if (!flow.fits(in_flight, size_of(work, first, count) + count * kPacketOverhead)) return false;
  if (now >= flow.ready_at()) [[likely]] {
    return true;
  }
  resume_at_ = flow.ready_at();
  return false;
}

void Requester::make_request(Instant now, const Work& work, Number first, Number count,
                             wire::Packet& packet) noexcept {
  const device::SendRequest& request = work.request;
  const bool fetches = work.fetches();
  const std::size_t size = size_of(work, first, count);
  packet = {.destination = attributes_.remote,
            .psn = Psn{first},
            .rkey = request.rkey,
            .address = request.remote_address};
  if (fetches) {
    packet.opcode = request.kind == WorkKind::kRead       ? Opcode::kReadRequest
                    : request.kind == WorkKind::kFetchAdd ? Opcode::kFetchAdd
                                                          : Opcode::kCompareSwap;
    packet.ack_request = true;
    packet.solicited = attributes_.extended &&
                       (reserved_reads_ > attributes_.window || unacked_ < last_early_response_);
    packet.address += (first - work.first) * attributes_.mtu;
    packet.length = static_cast<std::uint32_t>(size);
    packet.swap_or_add = request.operand;
    packet.compare = request.compare;
  } else {
    packet.opcode = wire::request_opcode(
        request.kind == WorkKind::kWrite ? Opcode::kWriteFirst : Opcode::kSendFirst,
        first == work.first, first + 1 == work.end, request.immediate.has_value());
    packet.length = static_cast<std::uint32_t>(request.buffer.size());
    packet.immediate = request.immediate.value_or(0);
    packet.payload = request.buffer.subspan((first - work.first) * attributes_.mtu, size);
  }
  if (attributes_.extended) {
    scoreboard_.start_transmission();
    const Number alike = first == highest_ ? count - 1 : 0;
    scoreboard_.on_sent_new(now, alike, attributes_.mtu + kPacketOverhead, fetches);
    for (Number number = first + alike; number < first + count; ++number) {
      scoreboard_.on_sent(now, number, part(work, number).size() + kPacketOverhead, fetches);
    }
  }
  (fetches ? inbound_ : outbound_)
      .on_sent(now, size + count * kPacketOverhead, scoreboard_.in_flight(fetches));
}

Requester::Number Requester::piece() const noexcept {
  const std::size_t most = std::max(1U, packets_allowed() / 2);
  // Each piece may have to wake a keeper at either end, and two in flight keep the link busy.
  // But such bursts would lose more than their share in a queue that another flow keeps full.
  const std::size_t bytes =
      inbound_.is_paced() || inbound_.competes() ? inbound_.step() : inbound_.window() / 2;
  return std::clamp<std::size_t>(bytes / (attributes_.mtu + kPacketOverhead), 1, most);
}

void Requester::make_query(wire::Packet& packet) noexcept {
  const wire::AckExtension query{.kind = wire::AckExtension::Kind::kQuery,
                                 .probe = scoreboard_.start_transmission()};
  packet = {.opcode = Opcode::kAcknowledge,
            .destination = attributes_.remote,
            .psn = Psn{next_},
            .payload = query.encode(query_)};
  query_wanted_ = repair_unconfirmed_ = false;
  asked_up_to_ = next_;
  charge_asked_up_to_ = charge_up_to(cursor_, next_);
}

MutableBytes Requester::part(const Work& work, Number packet) const noexcept {
  const MutableBytes rest = work.request.buffer.subspan((packet - work.first) * attributes_.mtu);
  return rest.first(std::min<std::size_t>(rest.size(), attributes_.mtu));
}

std::size_t Requester::size_of(const Work& work, Number first, Number count) const noexcept {
  return std::min<std::size_t>(work.request.buffer.size() - (first - work.first) * attributes_.mtu,
                               count * attributes_.mtu);
}

const Requester::Work& Requester::work_of(Number packet) const noexcept {
  std::size_t low = 0;
  for (std::size_t high = cursor_; low < high && packet >= queue_[low].end;) {
    const std::size_t middle = (low + high) / 2;
    packet >= queue_[middle].end ? low = middle + 1 : high = middle;
  }
  return queue_[low];
}

// `packet` lies in the request at `index`, or is `end_`.
std::uint64_t Requester::charge_up_to(std::size_t index, Number packet) const noexcept {
  if (index == queue_.size()) return charge_posted_;
  const Work& work = queue_[index];
  return work.charge_before +
         (work.fetches() ? 0 : (packet - work.first) * charge(attributes_.mtu));
}

}  // namespace roceway::engine
