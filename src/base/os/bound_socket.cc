#include "base/os/bound_socket.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace roceway {

Descriptor bind_socket(int type, std::span<const IpAddress> addresses, std::uint16_t port) {
  const bool v4 = std::all_of(addresses.begin(), addresses.end(),
                              [](const IpAddress& address) { return address.is_v4(); });
  const bool stream = type == SOCK_STREAM;
  const std::string name = std::string{stream ? "TCP" : "UDP"} + " port " + std::to_string(port);
  Descriptor descriptor{socket(v4 ? AF_INET : AF_INET6, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!descriptor) {
    throw Error{"cannot open a socket for " + name + ": " + describe_errno() + "; see ulimit -n"};
  }
  if (!v4) set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  // Connections of an earlier job may linger on the port. On UDP this option would share the port
  // instead.
  if (stream) set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1);

  constexpr std::array<std::byte, 16> kAny{};
  const IpAddress ip =
      addresses.size() == 1 ? addresses[0] : IpAddress{Bytes{kAny}.first(v4 ? 4 : 16)};
  const RawSocketAddress any = SocketAddress{ip, port}.raw();
  constexpr int kBacklog = 65'535;  // The kernel lowers it to net.core.somaxconn.
  if (bind(descriptor.get(), &any.any, any.size()) == 0 &&
      (!stream || listen(descriptor.get(), kBacklog) == 0)) {
    return descriptor;
  }
  if (errno == EADDRINUSE) return {};
  throw Error{"cannot bind " + name + ": " + describe_errno() +
              "; choose other ports with ROCEWAY_PORTS"};
}

Descriptor bind_twin(int type, const Descriptor& bound) noexcept {
  RawSocketAddress address{.v6 = {}};
  socklen_t size = sizeof address;
  getsockname(bound.get(), &address.any, &size);
  Descriptor twin{socket(address.any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  set_option(twin, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (type == SOCK_STREAM) set_option(twin, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(bound, SOL_SOCKET, SO_REUSEPORT, 1);
  set_option(twin, SOL_SOCKET, SO_REUSEPORT, 1);
  return bind(twin.get(), &address.any, size) == 0 ? std::move(twin) : Descriptor{};
}

}  // namespace roceway
