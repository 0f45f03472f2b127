#include "wire/icrc.h"

#include <netinet/in.h>

#include <array>
#include <bit>

#include "wire/crc32.h"

namespace roceway::wire {
namespace {

constexpr std::size_t kUdpSize = 8;
constexpr std::size_t kIpv4Size = 20;
constexpr std::size_t kIpv4IdOffset = 4;
constexpr std::size_t kBthCongestionByte = 4;
// A packet up to this size is copied behind the masked headers, so that it takes one pass.
constexpr std::size_t kShortPacket = 128;

// The headers below the BTH as the ICRC sees them: what a router may change is all ones.
void write_masked_headers(const Flow& flow, std::uint16_t ip_id, std::size_t udp_length,
                          Writer& out) noexcept {
  out.big_endian<8>(~0ULL);  // In place of InfiniBand's local route header.
  if (flow.source.ip.is_v4()) {
    out.big_endian<2>(0x45ff);
    out.big_endian<2>(kIpv4Size + udp_length);
    out.big_endian<2>(ip_id);
    out.big_endian<2>(0x4000);
    out.big_endian<4>(0xff00'ffffU | IPPROTO_UDP << 16);
    out.bytes(flow.source.ip.gid().last<4>());
    out.bytes(flow.destination.ip.gid().last<4>());
  } else {
    out.big_endian<4>(0x6fff'ffff);
    out.big_endian<2>(udp_length);
    out.big_endian<2>(IPPROTO_UDP << 8 | 0xff);
    out.bytes(flow.source.ip.gid());
    out.bytes(flow.destination.ip.gid());
  }
  out.big_endian<2>(flow.source.port);
  out.big_endian<2>(flow.destination.port);
  out.big_endian<2>(udp_length);
  out.big_endian<2>(0xffff);
}

// `rest` more bytes follow before the ICRC.
std::uint32_t crc_of_head(const Flow& flow, std::uint16_t ip_id, Bytes head,
                          std::size_t rest) noexcept {
  std::array<std::byte, 8 + 40 + kUdpSize + kShortPacket> masked;  // NOLINT(*-member-init)
  Writer out{masked.data()};
  write_masked_headers(flow, ip_id, kUdpSize + head.size() + rest + kIcrcSize, out);
  std::byte* const bth = out.position();
  const std::size_t copied = head.size() <= kShortPacket ? head.size() : kBthSize;
  out.bytes(head.first(copied));
  bth[kBthCongestionByte] = std::byte{0xff};
  return crc32(crc32(0, {masked.data(), out.size()}), head.subspan(copied));
}

std::uint32_t with_padding(std::uint32_t so_far, std::size_t pad) noexcept {
  constexpr std::array<std::byte, 3> kZeros{};
  return pad == 0 ? so_far : crc32(so_far, Bytes{kZeros}.first(pad));
}

// Element n is x^(-32 n): multiplying by it takes a CRC register n words back.
constexpr auto kWordsBack = [] {
  std::array<std::uint32_t, (kIpv4Size + kUdpSize + kMaxHeaderSize + kMaxMtu) / 4 + 1> table{};
  std::uint32_t power = polynomial::kOne;
  for (std::uint32_t& element : table) {
    element = power;
    for (int i = 0; i < 32; ++i) power = polynomial::over_x(power);
  }
  return table;
}();

// The change to the IP ID that changes the ICRC by `difference`, if there is one.
[[gnu::noinline]] std::optional<std::uint16_t> solve_for_id(std::uint32_t difference,
                                                            std::size_t covered) noexcept {
  const std::size_t words = (kIpv4Size - kIpv4IdOffset + kUdpSize + covered) / 4;
  // The four bytes from the ID on that explain the difference, the first in the lowest bits.
  const std::uint32_t change = polynomial::multiply(difference, kWordsBack[words]);
  if (change > 0xffff) return std::nullopt;
  return static_cast<std::uint16_t>(change << 8 | change >> 8);
}

void encode_trailer(std::size_t pad, std::uint32_t icrc, Writer& out) noexcept {
  static_assert(std::endian::native == std::endian::little, "the ICRC goes lowest byte first");
  for (std::size_t i = 0; i < pad; ++i) out.big_endian<1>(0);
  out.raw(icrc);
}

}  // namespace

std::uint32_t icrc(const Flow& flow, std::uint16_t ip_id, Bytes packet) noexcept {
  return crc_of_head(flow, ip_id, packet, 0);
}

void encode(const Flow& flow, std::uint16_t ip_id, const Packet& packet, Writer& out) noexcept {
  const std::byte* const start = out.position();
  encode_headers(packet, out);
  if (const Bytes payload = packet.payload; payload.size() > kShortPacket) {
    const std::size_t pad = padding(payload.size());
    const std::uint32_t of_head =
        crc_of_head(flow, ip_id, {start, out.position()}, payload.size() + pad);
    const std::uint32_t crc = crc32_and_copy(of_head, payload, out.take(payload.size()).data());
    return encode_trailer(pad, with_padding(crc, pad), out);
  }
  out.bytes(packet.payload);
  for (std::size_t i = 0; i < padding(packet.payload.size()); ++i) out.big_endian<1>(0);
  encode_trailer(0, icrc(flow, ip_id, {start, out.position()}), out);
}

std::optional<std::uint16_t> verify_icrc(const Flow& flow, std::uint16_t likely_id,
                                         Bytes datagram) noexcept {
  const Bytes covered = datagram.first(datagram.size() - kIcrcSize);
  const std::uint32_t difference =
      icrc(flow, likely_id, covered) ^ Reader { datagram.last(kIcrcSize) }.raw<std::uint32_t>();
  const bool v4 = flow.source.ip.is_v4();
  if (difference == 0) return v4 ? likely_id : 0;
  const auto change = v4 ? solve_for_id(difference, covered.size()) : std::nullopt;
  if (!change) return std::nullopt;
  return *change ^ likely_id;
}

}  // namespace roceway::wire
