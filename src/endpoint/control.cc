#include "endpoint/control.h"

#include <algorithm>
#include <bit>

#include "endpoint/memory.h"
#include "wire/packet.h"

namespace roceway::endpoint {

std::size_t ControlMessage::encode(std::byte* out) const noexcept {
  Writer writer{out};
  writer.big_endian<1>(kWireVersion);
  writer.big_endian<1>(static_cast<std::uint8_t>(kind));
  writer.big_endian<2>(mtu);
  writer.big_endian<8>(static_cast<std::uint64_t>(to));
  writer.big_endian<8>(static_cast<std::uint64_t>(from));
  writer.big_endian<3>(static_cast<std::uint32_t>(queue_pair.qpn));
  writer.big_endian<3>(queue_pair.first_psn.value());
  writer.big_endian<1>(queue_pair.max_reads);
  writer.big_endian<1>(queue_pair.extensions);
  writer.big_endian<1>(rail);
  writer.big_endian<1>(static_cast<std::uint8_t>(version));
  if (kind == Kind::kRequest) {
    writer.bytes(address);
    writer.bytes(host);
  } else if (kind <= Kind::kPong && mtu != 0) {
    const MutableBytes padding = writer.take(mtu - writer.size());
    std::fill(padding.begin(), padding.end(), std::byte{0});
  }
  return writer.size();
}

std::optional<ControlMessage> ControlMessage::decode(Bytes datagram) noexcept {
  Reader in{datagram};
  if (in.big_endian<1>() != kWireVersion) return std::nullopt;
  ControlMessage message;
  message.kind = Kind{in.big_endian<1>()};
  message.mtu = in.big_endian<2>();
  message.to = Token{in.big_endian<8>()};
  message.from = Token{in.big_endian<8>()};
  message.queue_pair.qpn = Qpn{in.big_endian<3>()};
  message.queue_pair.first_psn = Psn{in.big_endian<3>()};
  message.queue_pair.max_reads = in.big_endian<1>();
  message.queue_pair.extensions = in.big_endian<1>();
  message.rail = in.big_endian<1>();
  message.version = device::RoceVersion{in.big_endian<1>()};
  if (message.rail >= kMaxRails || (message.version != device::RoceVersion::kV1 &&
                                    message.version != device::RoceVersion::kV2)) {
    return std::nullopt;
  }
  const bool is_mtu = std::has_single_bit(message.mtu) && message.mtu >= wire::kMinMtu &&
                      message.mtu <= wire::kMaxMtu;
  bool valid = message.mtu == 0 && message.kind <= Kind::kReset;
  if (message.kind == Kind::kRequest) {
    copy_bytes(message.address.data(), in.bytes(Address::kSize));
    copy_bytes(message.host.data(), in.bytes(Address::kHostSize));
    valid = is_mtu;
  } else if (message.kind <= Kind::kPong && is_mtu) {
    valid = datagram.size() == message.mtu;
  }
  return valid && in.ok() ? std::optional{message} : std::nullopt;
}

}  // namespace roceway::endpoint
