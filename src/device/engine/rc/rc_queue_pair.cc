#include "device/engine/rc/rc_queue_pair.h"

#include <algorithm>

#include "base/error.h"
#include "device/engine/engine.h"

namespace roceway::engine {
namespace {

// After this many packets, the engine looks at what has arrived and at its other queue pairs.
constexpr unsigned kBurst = 2 * Socket::kMaxSegments;

}  // namespace

RcQueuePair::RcQueuePair(Engine& engine, Counters& counters, Qpn qpn, Psn first_psn,
                         std::size_t send_depth) noexcept
    : engine_{engine},
      counters_{counters},
      qpn_{qpn},
      queue_{Socket::queue_of(qpn, engine.socket().steering_key())},
      first_psn_{first_psn},
      send_depth_{send_depth} {}

RcQueuePair::~RcQueuePair() {
  // An acknowledgement that is put off would never come, and the peer would think its data lost.
  if (wire::Packet ack; responder_ && responder_->deadline() != kNever) {
    responder_->acknowledge_now();
    if (responder_->poll_ack(engine_.read_clock(), ack)) send_alone(ack);
  }
  engine_.room().give_back(queue_);
  engine_.forget(qpn_);
}

device::QueuePairInfo RcQueuePair::info() const noexcept {
  return {qpn_, first_psn_, kMaxReads, kExtendedAcks, engine_.room().window()};
}

void RcQueuePair::connect(const device::RcParameters& parameters) {
  const std::uint32_t mtu = parameters.mtu;
  if (requester_) throw Error{"a queue pair cannot be connected twice"};
  extended_ = (parameters.remote.extensions & kExtendedAcks) != 0;
  if (mtu == 0 || wire::mtu_within(mtu, !extended_) != mtu) {
    throw Error{"the path MTU " + std::to_string(mtu) + " is none of 256, 512, 1024, 2048, 4096" +
                (extended_ ? ", nor of the engine's own" : "")};
  }
  path_ = parameters.path;
  const SocketAddress own{path_.local, engine_.port()};
  outbound_icrc_ = wire::Icrc{{{own.ip, engine_.socket().source_port(path_.flow)}, path_.remote}};
  peer_port_ =
      parameters.remote.source_port != 0 ? parameters.remote.source_port : path_.remote.port;
  inbound_icrc_ = wire::Icrc{{path_.remote, own}};
  remote_ = parameters.remote.qpn;
  mtu_ = mtu;
  const QueuePairAttributes attributes{
      qpn_, remote_, mtu, engine_.room().window(), parameters.remote.window, extended_};
  requester_.emplace(engine_.requester_resources(), attributes, first_psn_, parameters);
  responder_.emplace(engine_.responder_resources(), attributes, parameters.remote.first_psn);
}

std::size_t RcQueuePair::post_send(std::span<const device::SendRequest> requests) noexcept {
  if (!requester_) return 0;
  const std::size_t count = std::min(requests.size(), send_depth_ - requester_->posted());
  for (const device::SendRequest& request : requests.first(count)) requester_->post(request);
  transmit(engine_.read_clock(), false);
  return count;
}

bool RcQueuePair::post_message(MutableBytes message, device::Lkey lkey) noexcept {
  if (!requester_ || requester_->posted() == send_depth_) return false;
  requester_->post({.buffer = message, .lkey = lkey}, true);
  transmit(engine_.read_clock(), false);
  return true;
}

void RcQueuePair::send_alone(const wire::Packet& packet) noexcept {
  engine_.transmitter().begin(path_, outbound_icrc_, queue_);
  engine_.transmitter().send(packet);
}

std::size_t RcQueuePair::unsent() noexcept {
  // Any posted request may be in the batch for which the socket had no room.
  return engine_.socket().writable() ? requester_->unsent() : requester_->posted();
}

void RcQueuePair::request_ack() noexcept {
  if (!requester_) return;
  requester_->request_ack();
  transmit(engine_.read_clock(), false);
}

void RcQueuePair::abort() noexcept {
  if (!requester_) return;
  requester_->fail(device::CompletionStatus::kFlushed);
  responder_->stop();
  responder_->drop_responses();
}

void RcQueuePair::on_mark(Instant now, const wire::Packet& packet) noexcept {
  using wire::Operation;
  const Operation operation = wire::traits(packet.opcode).operation;
  ++counters_.ecn_marks;
  const bool response = operation == Operation::kReadResponse;
  if (!response && operation != Operation::kSend && operation != Operation::kWrite) return;
  // An engine responds as fast as it is asked, so it is we who must slow down.
  if (response && extended_) {
    requester_->inbound().controller().on_notification(now);
    return;
  }
  if (now < next_notification_) return;
  next_notification_ = now + congestion::kNotificationInterval;
  ++counters_.cnps_sent;
  send_alone(wire::congestion_notification(remote_));
}

void RcQueuePair::on_packet(Instant now, Stamp arrived, wire::Packet& packet) noexcept {
  using wire::Operation;
  switch (wire::traits(packet.opcode).operation) {
    case Operation::kReadResponse:
    case Operation::kAtomicAcknowledge:
      return requester_->on_response(now, arrived, packet);
    case Operation::kAcknowledge:
      return on_acknowledge(now, arrived, packet);
    case Operation::kCongestionNotification:
      ++counters_.cnps_received;
      return requester_->outbound().controller().on_notification(now);
    default:
      break;
  }
  const auto ack = extended_ ? wire::CarriedAck::take_from(packet) : std::nullopt;
  if (ack && ack->all_read) responder_->on_all_read(packet.psn);
  responder_->on_request(now, arrived, packet);
  if (ack) requester_->on_carried_ack(now, arrived, *ack);
}

// The headers of a run are known beforehand, so nothing is decoded or decided for each packet.
std::size_t RcQueuePair::take_run(Instant now, const wire::Packet& last, Bytes datagrams,
                                  std::size_t size, std::uint16_t ip_id) noexcept {
  const bool responses = last.opcode == wire::Opcode::kReadResponseOnly;
  const Run run = responses ? requester_->expected_run() : responder_->expected_run();
  const std::size_t header_size = wire::traits(run.opcode).header_size;
  if (size != header_size + mtu_ + wire::kIcrcSize) return 0;
  const std::size_t most = std::min(run.place.size() / mtu_, datagrams.size() / size);
  std::uint32_t count = 0;
  for (; count < most; ++count) {
    const Bytes datagram = datagrams.subspan(count * size, size);
    const auto id = static_cast<std::uint16_t>(ip_id + count);
    if (!wire::has_plain_bth(datagram, run.opcode, qpn_, run.psn + count) ||
        !inbound_icrc_.is_right(id, datagram)) {
      break;
    }
    const Bytes payload = datagram.subspan(header_size, mtu_);
    std::byte* const place = &run.place[std::size_t{count} * mtu_];
    if (responses) {
      copy_bytes(place, payload);
    } else {
      responder_->on_run_payload(payload, place);
    }
  }
  if (count == 0) return 0;
  if (responses) {
    requester_->on_run(now, count);
  } else {
    responder_->on_run(now, count);
  }
  return count;
}

void RcQueuePair::on_acknowledge(Instant now, Stamp arrived, const wire::Packet& packet) noexcept {
  if (!extended_) {
    requester_->on_ack(now, arrived, packet, nullptr);
    return;
  }
  const auto extension = wire::AckExtension::decode(packet.payload);
  if (!extension) {
    ++counters_.dropped_malformed;
  } else if (extension->kind == wire::AckExtension::Kind::kQuery) {
    responder_->on_query(packet.psn, *extension);
  } else {
    requester_->on_ack(now, arrived, packet, &*extension);
  }
}

void RcQueuePair::on_timer(Instant now, Instant due) noexcept {
  if (due != timer_) return;
  timer_ = kNever;
  if (now >= requester_->deadline()) requester_->on_timeout(now);
  engine_.activate(*this);
}

void RcQueuePair::transmit(Instant now, bool with_ack) noexcept {
  if (!engine_.socket().writable()) [[unlikely]] {
    engine_.activate(*this);
    return;
  }
  Transmitter& out = engine_.transmitter();
  out.begin(path_, outbound_icrc_, queue_);
  const bool more_requests = add_requests(now);
  Instant due = responder_->has_responses() ? add_responses(now) : kNever;
  if (with_ack && responder_->deadline() <= now) {
    if (wire::Packet ack; responder_->poll_ack(now, ack)) out.add(ack);
  }
  out.flush();

  // As on a NIC, an error in one half stops the other.
  if (requester_->failed() != responder_->stopped()) [[unlikely]] {
    if (requester_->failed()) {
      responder_->stop();
    } else {
      requester_->fail(device::CompletionStatus::kFlushed);
    }
  }
  if (due == kNever) due = responder_->deadline();
  if (more_requests || due <= now) {
    engine_.activate(*this);
    return;
  }
  set_timer(std::min(due, requester_->next_wakeup()));
}

void RcQueuePair::set_timer(Instant due) noexcept {
  if (due < timer_) {
    timer_ = due;
    engine_.set_timer(qpn_, due);
  }
}

// A batch takes tens of microseconds to send, which must not count as time in the fabric.
bool RcQueuePair::add_requests(Instant& now) noexcept {
  Transmitter& out = engine_.transmitter();
  wire::Packet packet;
  // A burst ends where a batch is full, so that it leaves no short batch behind.
  for (unsigned count = 0; count < kBurst || !out.empty();) {
    if (!requester_->poll_packet(now, packet, out.longest_run())) return false;
    if (extended_ && wire::CarriedAck::fits(packet, mtu_)) {
      wire::CarriedAck ack = responder_->poll_carried_ack(now);
      ack.all_read = requester_->has_read_all();
      ack.put_in(packet);
    }
    count += packet_count(packet.payload.size(), mtu_);
    out.add_run(packet, mtu_, requester_->loans(), requester_->position());
    if (out.empty() && requester_->has_more()) now = engine_.read_clock();
  }
  return true;
}

Instant RcQueuePair::add_responses(Instant& now) noexcept {
  Transmitter& out = engine_.transmitter();
  congestion::Flow& flow = requester_->outbound();
  wire::Packet packet;
  for (unsigned count = 0; responder_->has_responses();) {
    if (count >= kBurst && out.empty()) return now;
    // A verbs peer asks for all at once, and slows us down with notifications.
    if (!extended_ && now < flow.ready_at()) return flow.ready_at();
    if (!responder_->poll_response(now, packet, extended_ ? out.longest_run() : 1)) continue;
    if (!extended_) flow.on_sent(now, packet.payload.size() + kPacketOverhead, 0);
    count += packet_count(packet.payload.size(), mtu_);
    out.add_run(packet, mtu_, responder_->loans(), responder_->position());
    if (out.empty()) now = engine_.read_clock();
  }
  return kNever;
}

}  // namespace roceway::engine
