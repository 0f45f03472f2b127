#include "base/ip_address.h"

#include <arpa/inet.h>

#include <cstring>

namespace roceway {

IpAddress::IpAddress(Bytes raw) noexcept {
  if (raw.size() == 4) {
    std::memcpy(gid_.data(), kV4Prefix.data(), kV4Prefix.size());
    std::memcpy(gid_.data() + kV4Prefix.size(), raw.data(), 4);
  } else if (raw.size() == gid_.size()) {
    std::memcpy(gid_.data(), raw.data(), gid_.size());
  }
}

std::optional<IpAddress> IpAddress::parse(const std::string& text) noexcept {
  std::array<std::byte, 16> raw{};
  if (inet_pton(AF_INET, text.c_str(), raw.data()) == 1) return IpAddress{Bytes{raw}.first(4)};
  if (inet_pton(AF_INET6, text.c_str(), raw.data()) == 1) return IpAddress{raw};
  return std::nullopt;
}

bool IpAddress::is_loopback() const noexcept {
  if (is_v4()) return bytes()[0] == std::byte{127};
  return std::memcmp(gid_.data(), &in6addr_loopback, gid_.size()) == 0;
}

bool IpAddress::within(const IpAddress& network, unsigned prefix) const noexcept {
  const Bytes ours = bytes();
  const Bytes theirs = network.bytes();
  if (ours.size() != theirs.size() || prefix > 8 * ours.size()) return false;
  for (unsigned bit = 0; bit < prefix; ++bit) {
    const std::byte differing = ours[bit / 8] ^ theirs[bit / 8];
    if ((differing & (std::byte{0x80} >> (bit % 8))) != std::byte{0}) return false;
  }
  return true;
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, bytes().data(), text.data(), text.size());
  return text.data();
}

SocketAddress SocketAddress::from(const sockaddr& address) noexcept {
  if (address.sa_family == AF_INET) {
    const auto& v4 = reinterpret_cast<const sockaddr_in&>(address);
    return {IpAddress{std::as_bytes(std::span{&v4.sin_addr, 1})}, ntohs(v4.sin_port)};
  }
  const auto& v6 = reinterpret_cast<const sockaddr_in6&>(address);
  return {IpAddress{std::as_bytes(std::span{&v6.sin6_addr, 1})}, ntohs(v6.sin6_port)};
}

RawSocketAddress SocketAddress::raw() const noexcept {
  RawSocketAddress raw{.v6 = {}};
  if (ip.is_v4()) {
    raw.v4.sin_family = AF_INET;
    raw.v4.sin_port = htons(port);
    std::memcpy(&raw.v4.sin_addr, ip.gid().last(4).data(), 4);
  } else {
    raw.v6.sin6_family = AF_INET6;
    raw.v6.sin6_port = htons(port);
    std::memcpy(&raw.v6.sin6_addr, ip.gid().data(), 16);
  }
  return raw;
}

std::string SocketAddress::text() const {
  return (ip.is_v4() ? ip.text() : '[' + ip.text() + ']') + ':' + std::to_string(port);
}

}  // namespace roceway
