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
// A payload up to this size is copied first, so that its packet takes one pass.
constexpr std::size_t kShortPayload = 256;

// The CRC of the headers below the BTH, in which what a router may change is all ones.
[[gnu::noinline]] std::uint32_t crc_of_headers(const Flow& flow, std::size_t udp_length) noexcept {
  std::array<std::byte, 8 + 40 + kUdpSize> masked;  // NOLINT(*-member-init)
  Writer out{masked.data()};
  out.big_endian<8>(~0ULL);  // In place of InfiniBand's local route header.
  if (flow.source.ip.is_v4()) {
    out.big_endian<2>(0x45ff);
    out.big_endian<2>(kIpv4Size + udp_length);
    out.big_endian<2>(0);  // The ID.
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
  return crc32(0, {masked.data(), out.size()});
}

// For each byte, what it changes in the CRC so many bytes later, or earlier if that is negative.
constexpr std::array<std::uint32_t, 256> effects_after(int bytes) noexcept {
  std::uint32_t power = polynomial::kOne;
  for (int i = 0; i < 8 * bytes; ++i) power = polynomial::times_x(power);
  for (int i = 0; i > 8 * bytes; --i) power = polynomial::over_x(power);
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte)
    table[byte] = polynomial::multiply(byte, power);
  return table;
}
// These three tables give a byte's effect on the CRC at the start of the BTH.
constexpr auto kOfHighId = effects_after(kIpv4Size - kIpv4IdOffset + kUdpSize);
constexpr auto kOfLowId = effects_after(kIpv4Size - kIpv4IdOffset + kUdpSize - 1);
constexpr auto kOfCongestionByte = effects_after(-int{kBthCongestionByte});

std::uint32_t with_padding(std::uint32_t so_far, std::size_t pad) noexcept {
  constexpr std::array<std::byte, 3> kZeros{};
  return pad == 0 ? so_far : crc32(so_far, Bytes{kZeros}.first(pad));
}

// Element n is x^(-32 n): multiplying by it takes a CRC register n words back.
constexpr auto kWordsBack = [] {
  std::array<std::uint32_t, (kIpv4Size + kUdpSize + kMaxHeaderSize + kMaxPayload) / 4 + 1> table{};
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

inline std::uint32_t Icrc::start(std::uint16_t ip_id, const std::byte* bth,
                                 std::size_t size) noexcept {
  if (size != size_) [[unlikely]] {
    size_ = static_cast<std::uint32_t>(size);
    of_headers_ = crc_of_headers(flow_, kUdpSize + size);
  }
  // The BTH's congestion byte counts as all ones too. So the bits that it lacks are added, and no
  // copy is needed.
  const std::uint32_t masked =
      of_headers_ ^ kOfCongestionByte[std::to_integer<std::size_t>(~bth[kBthCongestionByte])];
  return v4_ && ip_id != 0 ? masked ^ kOfHighId[ip_id >> 8] ^ kOfLowId[ip_id & 0xff] : masked;
}

void Icrc::encode(std::uint16_t ip_id, const Packet& packet, Writer& out) noexcept {
  const std::byte* const bth = out.position();
  const Bytes payload = packet.payload;
  const std::size_t pad = padding(payload.size());
  encode_headers(packet, out);
  std::uint32_t crc = start(ip_id, bth, encoded_size(packet));
  if (payload.size() > kShortPayload) {
    crc = crc32(crc, {bth, out.position()});
    crc = crc32_and_copy(crc, payload, out.take(payload.size()).data());
    encode_trailer(pad, with_padding(crc, pad), out);
    return;
  }
  out.bytes(payload);
  for (std::size_t i = 0; i < pad; ++i) out.big_endian<1>(0);
  encode_trailer(0, crc32(crc, {bth, out.position()}), out);
}

void Icrc::restamp(std::uint16_t ip_id, MutableBytes datagram) noexcept {
  const Bytes covered = datagram.first(datagram.size() - kIcrcSize);
  Writer trailer{datagram.last(kIcrcSize).data()};
  encode_trailer(0, crc32(start(ip_id, datagram.data(), datagram.size()), covered), trailer);
}

std::uint32_t Icrc::difference(std::uint16_t ip_id, Bytes datagram) noexcept {
  const Bytes covered = datagram.first(datagram.size() - kIcrcSize);
  const auto written = Reader{datagram.last(kIcrcSize)}.raw<std::uint32_t>();
  return written ^ crc32(start(ip_id, datagram.data(), datagram.size()), covered);
}

std::optional<std::uint16_t> Icrc::verify(std::uint16_t likely_id, Bytes datagram) noexcept {
  const std::uint32_t wrong = difference(likely_id, datagram);
  if (wrong == 0) return v4_ ? likely_id : 0;
  const auto change = v4_ ? solve_for_id(wrong, datagram.size() - kIcrcSize) : std::nullopt;
  if (!change) return std::nullopt;
  return *change ^ likely_id;
}

}  // namespace roceway::wire
