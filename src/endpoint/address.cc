#include "endpoint/address.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/log.h"
#include "wire/packet.h"

namespace roceway::endpoint {
namespace {

// A contact starts with a byte that has these bits and the logarithm of its MTU. A zero ends the
// list.
constexpr unsigned kV6 = 0x80;
constexpr unsigned kNicV2 = 0x40;
constexpr unsigned kNicV1 = 0x20;

}  // namespace

void check_wire_version(unsigned version, const std::string& host) {
  if (version == kWireVersion) return;
  throw Error{host + " has wire version " + std::to_string(version) + " and " + host_name() +
              " has wire version " + std::to_string(kWireVersion) +
              "; install the same release of Roceway on every host"};
}

void Address::encode(std::span<std::byte, kSize> out) const noexcept {
  std::fill(out.begin(), out.end(), std::byte{0});
  Writer writer{out.data()};
  writer.big_endian<1>(kWireVersion);
  writer.big_endian<8>(static_cast<std::uint64_t>(token));
  writer.big_endian<2>(port);
  writer.big_endian<3>(static_cast<std::uint32_t>(control_qpn));
  for (const Contact& contact : contacts) {
    if (writer.size() + 1 + contact.ip.bytes().size() > kSize) continue;
    writer.big_endian<1>((contact.ip.is_v4() ? 0 : kV6) | (contact.nic.v2 ? kNicV2 : 0) |
                         (contact.nic.v1 ? kNicV1 : 0) |
                         static_cast<unsigned>(std::countr_zero(contact.mtu)));
    writer.bytes(contact.ip.bytes());
  }
}

void Address::encode_host(std::span<std::byte, kHostSize> out) const noexcept {
  std::fill(out.begin(), out.end(), std::byte{0});
  // Of a name that is too long, the domain says the least.
  const std::size_t size =
      host.size() <= kHostSize ? host.size() : std::min(host.find('.'), kHostSize);
  copy_bytes(out.data(), std::as_bytes(std::span{host.data(), size}));
}

Address Address::decode(Bytes encoded, Bytes encoded_host) {
  Address address;
  const auto host_end = std::find(encoded_host.begin(), encoded_host.end(), std::byte{0});
  std::transform(encoded_host.begin(), host_end, std::back_inserter(address.host),
                 [](std::byte byte) { return static_cast<char>(byte); });
  Reader in{encoded};
  check_wire_version(in.big_endian<1>(), address.host);
  address.token = Token{in.big_endian<8>()};
  address.port = in.big_endian<2>();
  address.control_qpn = Qpn{in.big_endian<3>()};
  bool valid = true;
  while (valid && !in.rest().empty()) {
    const unsigned kind = in.big_endian<1>();
    if (kind == 0) break;
    const std::uint32_t mtu = 1U << (kind & 0x1f);
    valid = mtu >= wire::kMinMtu && mtu <= wire::kMaxMtu;
    address.contacts.push_back({IpAddress{in.bytes((kind & kV6) != 0 ? 16 : 4)},
                                mtu,
                                {(kind & kNicV1) != 0, (kind & kNicV2) != 0}});
  }
  if (!valid || !in.ok()) throw Error{"the address that " + address.host + " published is damaged"};
  return address;
}

}  // namespace roceway::endpoint
