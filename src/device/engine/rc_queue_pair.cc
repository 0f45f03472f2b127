#include "device/engine/rc_queue_pair.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "device/engine/engine.h"

namespace roceway::engine {

RcQueuePair::~RcQueuePair() {
  // An acknowledgement that is put off would never come, and the peer would think its data lost.
  if (wire::Packet ack; responder_ && responder_->deadline() != kNever) {
    responder_->acknowledge_now();
    if (responder_->poll_ack(engine_.read_clock(), ack)) engine_.transmitter().send(path_, ack);
  }
  engine_.forget(qpn_);
}

void RcQueuePair::connect(const device::RcParameters& parameters) {
  const std::uint32_t mtu = parameters.mtu;
  if (requester_) throw Error{"a queue pair cannot be connected twice"};
  if (mtu < wire::kMinMtu || mtu > wire::kMaxMtu || !std::has_single_bit(mtu)) {
    throw Error{"the path MTU " + std::to_string(mtu) + " is none of 256, 512, 1024, 2048, 4096"};
  }
  path_ = parameters.path;
  extended_ = (parameters.remote.extensions & kExtendedAcks) != 0;
  const Terms terms{qpn_, parameters.remote.qpn, mtu, extended_};
  requester_.emplace(engine_.context(), *this, terms, first_psn_, parameters);
  responder_.emplace(engine_.context(), *this, terms, parameters.remote.first_psn);
}

std::size_t RcQueuePair::post_send(std::span<const device::SendRequest> requests) noexcept {
  if (!requester_) return 0;
  const std::size_t count = std::min(requests.size(), send_depth_ - requester_->posted());
  for (const device::SendRequest& request : requests.first(count)) requester_->post(request);
  transmit(engine_.read_clock(), false);
  return count;
}

void RcQueuePair::hurry() noexcept {
  if (!requester_) return;
  requester_->hurry();
  transmit(engine_.read_clock(), false);
}

void RcQueuePair::abort() noexcept {
  if (!requester_) return;
  requester_->fail(device::Outcome::kFlushed);
  responder_->stop();
  responder_->drop_responses();
}

void RcQueuePair::on_packet(Instant now, const wire::Packet& packet) noexcept {
  using wire::Operation;
  switch (wire::traits(packet.opcode).operation) {
    case Operation::kReadResponse:
    case Operation::kAtomicAcknowledge:
      return requester_->on_response(now, packet);
    case Operation::kAcknowledge:
      return on_acknowledge(now, packet);
    case Operation::kCongestionNotification:
      ++engine_.context().counters.cnps_received;
      return requester_->on_congestion(now);
    default:
      return responder_->on_request(now, packet);
  }
}

void RcQueuePair::on_acknowledge(Instant now, const wire::Packet& packet) noexcept {
  if (!extended_) return requester_->on_ack(now, packet, nullptr);
  const auto extension = wire::AckExtension::decode(packet.payload);
  if (!extension) {
    ++engine_.context().counters.dropped_malformed;
  } else if (extension->is_query()) {
    responder_->on_query(now, packet.psn, *extension);
  } else {
    requester_->on_ack(now, packet, &*extension);
  }
}

void RcQueuePair::on_timer(Instant now, Instant due) noexcept {
  if (due != timer_) return;
  timer_ = kNever;
  if (now >= requester_->deadline()) requester_->on_timeout(now);
  engine_.activate(*this);
}

void RcQueuePair::transmit(Instant now, bool with_ack) noexcept {
  // After this many packets, the engine looks at what has arrived and at its other queue pairs.
  constexpr unsigned kBurst = 2 * Socket::kMaxSegments;
  if (!engine_.socket().writable()) [[unlikely]] {
    return engine_.activate(*this);
  }
  Transmitter& out = engine_.transmitter();
  out.begin(path_);
  wire::Packet packet;
  unsigned requests = 0;
  for (; requests < kBurst && requester_->poll_packet(now, packet); ++requests) out.add(packet);
  // A burst of responses ends where a batch is full, so that it leaves no short batch behind.
  for (unsigned responses = 0;
       (responses < kBurst || out.has_room()) && responder_->poll_response(packet); ++responses) {
    out.add(packet);
  }
  if (with_ack && responder_->poll_ack(now, packet)) out.add(packet);
  out.flush();

  // As on a NIC, an error in one half stops the other.
  if (requester_->failed() != responder_->stopped()) [[unlikely]] {
    requester_->failed() ? responder_->stop() : requester_->fail(device::Outcome::kFlushed);
  }
  if (requests == kBurst || responder_->has_responses() || responder_->deadline() <= now) {
    return engine_.activate(*this);
  }
  if (const Instant due = std::min(requester_->deadline(), responder_->deadline()); due < timer_) {
    timer_ = due;
    engine_.set_timer(qpn_, due);
  }
}

}  // namespace roceway::engine
