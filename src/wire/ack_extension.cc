#include "wire/ack_extension.h"

namespace roceway::wire {

Bytes AckExtension::encode(Encoded& storage) const noexcept {
  Writer out{storage.data()};
  out.big_endian<1>(static_cast<std::uint8_t>(kind));
  out.big_endian<3>(delay.encode());
  out.big_endian<2>(0);
  out.big_endian<2>(unanswered);
  out.big_endian<8>(probe);
  for (const Range& range : held()) {
    out.big_endian<2>(range.first);
    out.big_endian<2>(range.end);
  }
  return Bytes{storage}.first(out.size());
}

std::optional<AckExtension> AckExtension::decode(Bytes payload) noexcept {
  constexpr std::size_t kFixed = sizeof(Encoded) - 4 * kMostRanges;
  if (payload.size() < kFixed || payload.size() > sizeof(Encoded) || payload.size() % 4 != 0) {
    return std::nullopt;
  }
  Reader in{payload};
  AckExtension extension;
  extension.kind = Kind{in.big_endian<1>()};
  extension.delay = AckDelay::decode(in.big_endian<3>());
  in.bytes(2);
  extension.unanswered = in.big_endian<2>();
  extension.probe = in.big_endian<8>();
  extension.range_count = (payload.size() - kFixed) / 4;
  std::uint16_t previous_end = 0;
  for (Range& range : std::span{extension.ranges}.first(extension.range_count)) {
    range.first = in.big_endian<2>();
    range.end = in.big_endian<2>();
    if (range.first <= previous_end || range.end <= range.first) return std::nullopt;
    previous_end = range.end;
  }
  if (extension.kind > Kind::kQuery) return std::nullopt;
  return extension;
}

}  // namespace roceway::wire
