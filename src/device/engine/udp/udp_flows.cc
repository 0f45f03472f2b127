#include "device/engine/udp/udp_flows.h"

#include "base/os/bound_socket.h"

namespace roceway::engine {
namespace {

Descriptor open_with(int option, int type, int family) noexcept {
  Descriptor shared{::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (family == AF_INET6) set_option(shared, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  set_option(shared, SOL_SOCKET, option, 1);
  return shared;
}

}  // namespace

bool UdpFlows::open(std::uint8_t flow, const Descriptor& model) noexcept {
  RawSocketAddress address{.v6 = {}};
  socklen_t size = sizeof address;
  getsockname(model.get(), &address.any, &size);
  const int family = address.any.sa_family;
  while (left_ != 0) {
    // The sockets of another rank's own port may be a group too, and a new member would take some
    // of its packets. That rank listens for TCP there, so TCP is bound first, with the option that
    // shares a port with all but listeners.
    const Descriptor lock = open_with(SO_REUSEADDR, SOCK_STREAM, family);
    Descriptor sender = open_with(SO_REUSEPORT, SOCK_DGRAM, family);
    if (!lock || !sender) return false;
    const std::uint16_t port = next_--;
    --left_;
    (family == AF_INET ? address.v4.sin_port : address.v6.sin6_port) = htons(port);
    if (bind(lock.get(), &address.any, size) == 0 && bind(sender.get(), &address.any, size) == 0) {
      sockets_[flow] = std::move(sender);
      ports_[flow] = port;
      return true;
    }
  }
  return false;
}

}  // namespace roceway::engine
