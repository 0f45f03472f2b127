#include "device/engine/ud_queue_pair.h"

#include "device/engine/engine.h"

namespace roceway::engine {

namespace {

using device::CompletionStatus;

CompletionStatus check(const device::SendRequest& request, const KeyTable& keys) noexcept {
  if (request.kind != device::WorkKind::kSend) return CompletionStatus::kInvalidRequest;
  if (request.buffer.size() > wire::kMaxPayload) return CompletionStatus::kLocalLength;
  return keys.covers(request.lkey, request.buffer, device::Access::kNone)
             ? CompletionStatus::kOk
             : CompletionStatus::kLocalProtection;
}

}  // namespace

UdQueuePair::~UdQueuePair() {
  engine_.forget(qpn_);
  for (const Qpn qpn : further_qpns_) engine_.forget(qpn);
}

std::optional<Qpn> UdQueuePair::add_queue() noexcept {
  const std::optional<Qpn> qpn = engine_.add_queue_for(*this);
  if (qpn) further_qpns_.push_back(*qpn);
  return qpn;
}

bool UdQueuePair::post_receive(const device::ReceiveRequest& request) noexcept {
  return receives_.post(request, keys_);
}

std::size_t UdQueuePair::post_send(const device::DatagramTarget& target,
                                   std::span<const device::SendRequest> requests) noexcept {
  Socket& socket = engine_.socket();
  Transmitter& out = engine_.transmitter();
  const Qpn source = target.source != Qpn{} ? target.source : qpn_;
  wire::Icrc icrc{{{target.path.local, socket.source_port(target.path.flow)}, target.path.remote}};
  out.begin(target.path, icrc, Socket::queue_of(source, socket.steering_key()));
  for (const device::SendRequest& request : requests) {
    const CompletionStatus status = check(request, keys_);
    if (status == CompletionStatus::kOk) {
      out.add_datagram(
          {.opcode = request.immediate ? wire::Opcode::kDatagramImmediate : wire::Opcode::kDatagram,
           .destination = target.qpn,
           .qkey = target.qkey,
           .source = source,
           .immediate = request.immediate.value_or(0),
           .payload = request.buffer});
    }
    if (request.signalled || status != CompletionStatus::kOk) {
      completions_.push_back({request.context, request.kind, status, qpn_,
                              static_cast<std::uint32_t>(request.buffer.size())});
    }
  }
  out.flush();
  return requests.size();
}

void UdQueuePair::on_packet(const device::Path& path, const wire::Packet& packet,
                            bool marked) noexcept {
  if (packet.qkey != qkey_ || receives_.empty()) {
    ++counters_.dropped_stray;
    return;
  }
  if (packet.payload.size() > receives_.next().buffer.size()) {
    ++counters_.dropped_malformed;
    return;
  }
  const device::ReceiveRequest receive = receives_.take();
  copy_bytes(receive.buffer.data(), packet.payload);
  const bool immediate = packet.opcode == wire::Opcode::kDatagramImmediate;
  Ring<device::Completion>& done = completions_;
  // The engine reads only while it has no completions, so any other completion is of the same
  // arrival.
  if (!done.empty() && done.back().qpn == qpn_) done.back().more = true;
  done.push_back({receive.context, device::WorkKind::kReceive, CompletionStatus::kOk, qpn_,
                  static_cast<std::uint32_t>(packet.payload.size()),
                  immediate ? std::optional{packet.immediate} : std::nullopt, nullptr,
                  packet.source, path, marked});
  if (marked) ++counters_.ecn_marks;
}

}  // namespace roceway::engine
