#include "endpoint/control.h"

#include <algorithm>

#include "endpoint/memory/memory.h"
#include "endpoint/rc/striping.h"
#include "wire/packet.h"

namespace roceway::endpoint {

std::size_t ControlMessage::encode(std::byte* out) const noexcept {
  Writer writer{out};
  writer.big_endian<1>(kWireVersion);
  writer.big_endian<1>(static_cast<std::uint8_t>(kind));
  writer.big_endian<2>(mtu);
  writer.big_endian<8>(static_cast<std::uint64_t>(to));
  writer.big_endian<8>(static_cast<std::uint64_t>(from));
  writer.big_endian<1>(device_index);
  writer.big_endian<1>(static_cast<std::uint8_t>(version));
  if (is_ping_or_pong()) {
    writer.big_endian<4>(stamp);
    writer.big_endian<3>(static_cast<std::uint32_t>(nic_datagrams));
    writer.big_endian<1>(static_cast<unsigned>(reply) << 3 | (ping_overload ? 4U : 0U) |
                         (nic_is_crowded ? 2U : 0U) | (afresh ? 1U : 0U));
    static_assert(device::kFlows == 16);
    writer.big_endian<1>(unsigned{flows.out} << 4 | flows.back);
    writer.big_endian<1>(introduction.size());
    writer.bytes(introduction);
    const MutableBytes padding = writer.take(wire::ping_size(mtu) - writer.size());
    std::fill(padding.begin(), padding.end(), std::byte{0});
    return writer.size();
  }
  writer.big_endian<4>(lane);
  writer.big_endian<3>(static_cast<std::uint32_t>(queue_pair.qpn));
  writer.big_endian<3>(queue_pair.first_psn.value());
  writer.big_endian<1>(queue_pair.max_reads);
  writer.big_endian<1>(queue_pair.extensions);
  writer.big_endian<4>(queue_pair.window);
  writer.big_endian<4>(report.messages);
  writer.big_endian<4>(report.writes);
  writer.big_endian<1>(static_cast<std::uint8_t>(cause));
  writer.big_endian<2>(queue_pair.source_port);
  writer.big_endian<1>(static_cast<std::uint8_t>(reason));
  writer.big_endian<1>(slot);
  writer.big_endian<1>((needs_verification ? 1U : 0U) | (may_evict ? 2U : 0U) |
                       (for_transfers ? 4U : 0U));
  writer.bytes(introduction);
  return writer.size();
}

std::optional<ControlMessage> ControlMessage::decode(Bytes datagram) noexcept {
  using device::RoceVersion;
  Reader in{datagram};
  if (in.big_endian<1>() != kWireVersion) return std::nullopt;
  ControlMessage message;
  message.kind = Kind{in.big_endian<1>()};
  message.mtu = in.big_endian<2>();
  message.to = Token{in.big_endian<8>()};
  message.from = Token{in.big_endian<8>()};
  message.device_index = in.big_endian<1>();
  message.version = RoceVersion{in.big_endian<1>()};
  if (message.kind < Kind::kPing || message.kind > Kind::kReset ||
      message.device_index >= kMaxDevices ||
      (message.version != RoceVersion::kV1 && message.version != RoceVersion::kV2)) {
    return std::nullopt;
  }
  const bool is_mtu = wire::is_mtu(message.mtu);
  bool valid = false;
  if (message.is_ping_or_pong()) {
    message.stamp = in.big_endian<4>();
    message.nic_datagrams = Qpn{in.big_endian<3>()};
    const std::uint8_t flags = in.big_endian<1>();
    message.afresh = (flags & 1) != 0;
    message.nic_is_crowded = (flags & 2) != 0;
    message.ping_overload = (flags & 4) != 0;
    message.reply = static_cast<Reply>(flags >> 3);
    const std::uint8_t flows = in.big_endian<1>();
    message.flows = {static_cast<std::uint8_t>(flows >> 4), static_cast<std::uint8_t>(flows & 15)};
    message.introduction = in.bytes(in.big_endian<1>());
    valid =
        is_mtu && message.reply <= Reply::kMove && datagram.size() == wire::ping_size(message.mtu);
  } else {
    message.lane = in.big_endian<4>();
    message.queue_pair.qpn = Qpn{in.big_endian<3>()};
    message.queue_pair.first_psn = Psn{in.big_endian<3>()};
    message.queue_pair.max_reads = in.big_endian<1>();
    message.queue_pair.extensions = in.big_endian<1>();
    message.queue_pair.window = in.big_endian<4>();
    message.report.messages = in.big_endian<4>();
    message.report.writes = in.big_endian<4>();
    message.cause = device::CompletionStatus{in.big_endian<1>()};
    message.queue_pair.source_port = in.big_endian<2>();
    message.reason = Reason{in.big_endian<1>()};
    message.slot = in.big_endian<1>();
    const std::uint8_t flags = in.big_endian<1>();
    message.needs_verification = (flags & 1) != 0;
    message.may_evict = (flags & 2) != 0;
    message.for_transfers = (flags & 4) != 0;
    if (message.introduces()) message.introduction = in.bytes(in.rest().size());
    valid = (message.kind == Kind::kRequest ? is_mtu : message.mtu == 0) &&
            message.cause <= device::CompletionStatus::kDeviceError &&
            message.reason <= Reason::kReleased && message.slot < kMostStripes;
  }
  return valid && in.ok() ? std::optional{message} : std::nullopt;
}

}  // namespace roceway::endpoint
