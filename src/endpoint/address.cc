#include "endpoint/address.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "fabric/shortlist.h"
#include "wire/packet.h"

namespace roceway::endpoint {
namespace {

// A contact starts with a byte that has these bits and the code of its MTU. A zero ends the
// list.
constexpr unsigned kV6 = 0x80;
constexpr unsigned kNicV2 = 0x40;
constexpr unsigned kNicV1 = 0x20;
constexpr std::uint32_t kSpeedUnit = 100;  // Mb/s.

void write_contact(Writer& out, const Contact& contact) noexcept {
  out.big_endian<1>((contact.ip.is_v4() ? 0 : kV6) | (contact.nic.v2 ? kNicV2 : 0) |
                    (contact.nic.v1 ? kNicV1 : 0) | wire::encode_mtu(contact.mtu));
  out.bytes(contact.ip.bytes());
}

std::optional<Contact> read_contact(unsigned kind, Reader& in) noexcept {
  const auto mtu = wire::decode_mtu(kind & 0x1f);
  const Bytes ip = in.bytes((kind & kV6) != 0 ? 16 : 4);
  if (!in.ok() || !mtu) return std::nullopt;
  return Contact{IpAddress{ip}, *mtu, {(kind & kNicV1) != 0, (kind & kNicV2) != 0}};
}

// A host name that is too long loses its domain first, since the domain says the least.
Bytes short_name(const std::string& host) noexcept {
  constexpr std::size_t kMost = Address::kHostSize;
  const std::size_t size = host.size() <= kMost ? host.size() : std::min(host.find('.'), kMost);
  return std::as_bytes(std::span{host.data(), size});
}

std::string name_from(Bytes bytes) {
  const std::string_view text{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  return std::string{text.substr(0, text.find('\0'))};
}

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
    if (writer.size() + 1 + contact.ip.bytes().size() <= kSize) write_contact(writer, contact);
  }
}

void Address::encode_host(std::span<std::byte, kHostSize> out) const noexcept {
  std::fill(out.begin(), out.end(), std::byte{0});
  copy_bytes(out.data(), short_name(host));
}

Address Address::decode(Bytes encoded, Bytes encoded_host) {
  Address address;
  address.host = name_from(encoded_host);
  Reader in{encoded};
  check_wire_version(in.big_endian<1>(), address.host);
  address.token = Token{in.big_endian<8>()};
  address.port = in.big_endian<2>();
  address.control_qpn = Qpn{in.big_endian<3>()};
  bool valid = in.ok();
  while (valid && !in.rest().empty()) {
    const unsigned kind = in.big_endian<1>();
    if (kind == 0) break;
    const auto contact = read_contact(kind, in);
    valid = contact.has_value();
    if (contact) address.contacts.push_back(*contact);
  }
  if (!valid) throw Error{"the address that " + address.host + " published is damaged"};
  return address;
}

std::vector<std::byte> Address::introduction() const {
  std::vector<std::byte> bytes(kLargestIntroduction);
  constexpr std::size_t kHeaderSize = 7;
  static_assert(kHeaderSize + kHostSize + fabric::kRoomForContacts <= kLargestIntroduction);
  Writer out{bytes.data()};
  out.big_endian<1>(revision);
  out.big_endian<2>(port);
  out.big_endian<3>(static_cast<std::uint32_t>(control_qpn));
  out.big_endian<1>(short_name(host).size());
  out.bytes(short_name(host));
  for (const Contact& contact : contacts) {
    if (out.size() + fabric::kContactOverhead + contact.ip.bytes().size() > bytes.size()) continue;
    write_contact(out, contact);
    out.big_endian<1>(contact.link);
    out.big_endian<2>(std::min(0xffffU, (contact.speed + kSpeedUnit - 1) / kSpeedUnit));
  }
  bytes.resize(out.size());
  return bytes;
}

std::optional<Address> Address::from_introduction(Token token, Bytes introduction) {
  Address address;
  Reader in{introduction};
  address.token = token;
  address.revision = in.big_endian<1>();
  address.port = in.big_endian<2>();
  address.control_qpn = Qpn{in.big_endian<3>()};
  address.host = name_from(in.bytes(in.big_endian<1>()));
  while (!in.rest().empty()) {
    auto contact = read_contact(in.big_endian<1>(), in);
    if (!contact) return std::nullopt;
    contact->link = in.big_endian<1>();
    contact->speed = in.big_endian<2>() * kSpeedUnit;
    address.contacts.push_back(*contact);
  }
  return in.ok() ? std::optional{std::move(address)} : std::nullopt;
}

const Contact* PeerHost::find(const IpAddress& ip) const noexcept {
  for (const Contact& contact : contacts) {
    if (contact.ip == ip) return &contact;
  }
  return nullptr;
}

bool PeerHost::is_named(const std::string& host) const {
  return name == host || name == name_from(short_name(host));
}

bool PeerHost::has_nic() const noexcept {
  return std::any_of(contacts.begin(), contacts.end(),
                     [](const Contact& contact) { return contact.nic.v1 || contact.nic.v2; });
}

}  // namespace roceway::endpoint
