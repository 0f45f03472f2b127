// An IPv4 or IPv6 address, in the form of a RoCEv2 GID.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace roceway {

class IpAddress {
 public:
  IpAddress() = default;
  // From 4 or 16 bytes in network order.
  explicit IpAddress(Bytes raw) noexcept;
  [[nodiscard]] static std::optional<IpAddress> parse(const std::string& text) noexcept;

  [[nodiscard]] bool is_v4() const noexcept {
    return std::memcmp(gid_.data(), kV4Prefix.data(), kV4Prefix.size()) == 0;
  }
  // 4 or 16 bytes, as in an IP header.
  [[nodiscard]] Bytes bytes() const noexcept { return gid().last(is_v4() ? 4 : 16); }
  // 16 bytes: an IPv4 address is mapped (::ffff:a.b.c.d).
  [[nodiscard]] Bytes gid() const noexcept { return gid_; }
  [[nodiscard]] bool is_loopback() const noexcept;
  // Whether the address is of the family of `network` and shares its first `prefix` bits.
  [[nodiscard]] bool within(const IpAddress& network, unsigned prefix) const noexcept;
  [[nodiscard]] std::string text() const;
  bool operator==(const IpAddress& other) const noexcept {
    return std::memcmp(gid_.data(), other.gid_.data(), gid_.size()) == 0;
  }

 private:
  static constexpr std::array<std::uint8_t, 12> kV4Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  std::array<std::byte, 16> gid_{};
};

// A SocketAddress in the form that the socket calls take.
union RawSocketAddress {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;

  [[nodiscard]] socklen_t size() const noexcept {
    return any.sa_family == AF_INET ? sizeof v4 : sizeof v6;
  }
};

struct SocketAddress {
  IpAddress ip;
  std::uint16_t port = 0;

  // `address` is of the family AF_INET or AF_INET6.
  [[nodiscard]] static SocketAddress from(const sockaddr& address) noexcept;
  // The family is AF_INET for an IPv4 address, which a dual-stack socket takes as well.
  [[nodiscard]] RawSocketAddress raw() const noexcept;
  [[nodiscard]] std::string text() const;
  bool operator==(const SocketAddress&) const = default;
};

}  // namespace roceway
