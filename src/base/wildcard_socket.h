// Sockets that take traffic for all of a host's addresses.
#pragma once

#include <cstdint>
#include <span>

#include "base/descriptor.h"
#include "base/ip_address.h"

namespace roceway {

inline bool set_option(const Descriptor& socket, int level, int name, int value) noexcept {
  return setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

// A non-blocking socket of `type`, bound to `port`, and dual-stack if `addresses` has an IPv6 one.
// A stream socket listens. Returns no descriptor if the port is taken, and throws Error for
// anything else.
[[nodiscard]] Descriptor bind_wildcard(int type, std::span<const IpAddress> addresses,
                                       std::uint16_t port);

}  // namespace roceway
