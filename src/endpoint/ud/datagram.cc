#include "endpoint/ud/datagram.h"

#include <algorithm>

#include "endpoint/operation.h"
#include "wire/packet.h"

namespace roceway::endpoint {
namespace {

constexpr unsigned kNumbered = 1;
constexpr unsigned kUrgent = 2;
constexpr unsigned kVersion1 = 4;
constexpr unsigned kMarked = 8;

}  // namespace

std::size_t Datagram::encode(std::byte* out) const noexcept {
  Writer writer{out};
  writer.big_endian<1>(kWireVersion);
  writer.big_endian<1>(0);
  writer.big_endian<1>((numbered ? kNumbered : 0) | (urgent ? kUrgent : 0) |
                       (ack.marked ? kMarked : 0) |
                       (version == device::RoceVersion::kV1 ? kVersion1 : 0));
  writer.big_endian<1>(wire::encode_mtu(mtu));
  writer.big_endian<8>(static_cast<std::uint64_t>(to));
  writer.big_endian<8>(static_cast<std::uint64_t>(from));
  writer.big_endian<4>(number);
  writer.big_endian<4>(ack.largest);
  writer.big_endian<8>(ack.seen);
  writer.big_endian<4>(ack.messages);
  writer.big_endian<4>(static_cast<std::uint64_t>(std::clamp<Duration>(ack.delay, 0s, 4s) / 1ns));
  writer.big_endian<1>(ack.credit);
  writer.big_endian<1>(introduction.size());
  writer.big_endian<1>(exhausted);
  writer.big_endian<1>(0);
  writer.big_endian<4>(fragment.message);
  writer.big_endian<2>(fragment.offset);
  writer.big_endian<2>(fragment.total);
  writer.bytes(fragment.data);
  writer.bytes(introduction);
  return writer.size();
}

std::optional<Datagram> Datagram::decode(Bytes bytes) noexcept {
  Reader in{bytes};
  if (in.big_endian<1>() != kWireVersion || in.big_endian<1>() != 0) return std::nullopt;
  Datagram datagram;
  const unsigned flags = in.big_endian<1>();
  datagram.numbered = (flags & kNumbered) != 0;
  datagram.urgent = (flags & kUrgent) != 0;
  datagram.ack.marked = (flags & kMarked) != 0;
  if ((flags & kVersion1) != 0) datagram.version = device::RoceVersion::kV1;
  datagram.mtu = wire::decode_mtu(in.big_endian<1>()).value_or(0);
  datagram.to = Token{in.big_endian<8>()};
  datagram.from = Token{in.big_endian<8>()};
  datagram.number = in.big_endian<4>();
  datagram.ack.largest = in.big_endian<4>();
  datagram.ack.seen = in.big_endian<8>();
  datagram.ack.messages = in.big_endian<4>();
  datagram.ack.delay = Duration{in.big_endian<4>()};
  datagram.ack.credit = in.big_endian<1>();
  const std::size_t introduction = in.big_endian<1>();
  datagram.exhausted = in.big_endian<1>();
  in.bytes(1);
  Fragment& fragment = datagram.fragment;
  fragment.message = in.big_endian<4>();
  fragment.offset = in.big_endian<2>();
  fragment.total = in.big_endian<2>();
  fragment.data = in.bytes(in.rest().size() - std::min(introduction, in.rest().size()));
  datagram.introduction = in.bytes(introduction);
  const std::size_t end = fragment.offset + fragment.data.size();
  const bool well_cut =
      fragment.offset % Fragment::kUnit == 0 &&
      (end == fragment.total || (end < fragment.total && end % Fragment::kUnit == 0));
  const bool sound = fragment.data.empty() ||
                     (datagram.numbered && well_cut && fragment.total >= kMessageHeaderSize &&
                      fragment.total <= kLargestBuffer);
  return in.ok() && sound && datagram.mtu != 0 ? std::optional{datagram} : std::nullopt;
}

}  // namespace roceway::endpoint
