// Sockets that take traffic for a host's addresses.
#pragma once

#include <cstdint>
#include <span>

#include "base/ip_address.h"
#include "base/os/descriptor.h"

namespace roceway {

inline bool set_option(const Descriptor& socket, int level, int name, int value) noexcept {
  return setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

// A non-blocking socket of `type`, bound to `port`. With one address the socket is bound to that
// address, and sends from it unasked. With several it takes all of the host's, and is dual-stack if
// any of them is of IPv6.
//
// A stream socket listens. Returns no descriptor if the port is taken, and throws Error for
// anything else.
[[nodiscard]] Descriptor bind_socket(int type, std::span<const IpAddress> addresses,
                                     std::uint16_t port);

// One more socket on the address and port of `bound`, in a SO_REUSEPORT group with it. No other
// user can join the group, and nor does bind_socket(). `type` is that of `bound`, and a stream
// socket does not listen yet. Returns no descriptor on failure.
[[nodiscard]] Descriptor bind_twin(int type, const Descriptor& bound) noexcept;

}  // namespace roceway
