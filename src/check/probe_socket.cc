#include "check/probe_socket.h"

#include <algorithm>

#include "base/bound_socket.h"

namespace roceway::check {

std::optional<ProbeSocket> ProbeSocket::open(const IpAddress& address, std::uint16_t port) {
  Descriptor socket = bind_socket(SOCK_DGRAM, {&address, 1}, port);
  if (!socket) return std::nullopt;
  // PROBE forbids fragments, and heeds only the interface's MTU: not what ICMP has once said.
  if (address.is_v4()) {
    set_option(socket, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
    set_option(socket, IPPROTO_IP, IP_RECVTOS, 1);
  } else {
    set_option(socket, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE);
    set_option(socket, IPPROTO_IPV6, IPV6_DONTFRAG, 1);
    set_option(socket, IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
  }
  set_option(socket, SOL_SOCKET, SO_RCVBUF, 1 << 20);
  set_option(socket, SOL_SOCKET, SO_SNDBUF, 1 << 20);
  return ProbeSocket{std::move(socket), address.is_v4()};
}

void ProbeSocket::leave_by(unsigned interface) noexcept {
  set_option(socket_, v4_ ? IPPROTO_IP : IPPROTO_IPV6, v4_ ? IP_UNICAST_IF : IPV6_UNICAST_IF,
             static_cast<int>(htonl(interface)));
}

void ProbeSocket::set_traffic_class(std::uint8_t traffic_class) noexcept {
  set_option(socket_, v4_ ? IPPROTO_IP : IPPROTO_IPV6, v4_ ? IP_TOS : IPV6_TCLASS, traffic_class);
}

void ProbeSocket::send(const Probe& probe, const SocketAddress& target, std::size_t packet_size) {
  const std::size_t headers = (v4_ ? 20 : 40) + 8;
  const std::size_t size =
      std::clamp(packet_size, headers + Probe::kSize, buffer_.size()) - headers;
  probe.encode(MutableBytes{buffer_}.first(size));
  const RawSocketAddress raw = target.raw();
  sendto(socket_.get(), buffer_.data(), size, 0, &raw.any, raw.size());
}

std::optional<ProbeSocket::Arrival> ProbeSocket::receive() {
  for (;;) {
    RawSocketAddress source{.v6 = {}};
    iovec piece{buffer_.data(), buffer_.size()};
    alignas(cmsghdr) std::array<std::uint8_t, CMSG_SPACE(sizeof(int))> note{};
    msghdr message{&source, sizeof source, &piece, 1, note.data(), note.size(), 0};
    const ssize_t size = recvmsg(socket_.get(), &message, 0);
    if (size < 0) return std::nullopt;
    if (const auto probe = Probe::decode(Bytes{buffer_}.first(static_cast<std::size_t>(size)))) {
      // The only note asked for is the traffic class: a byte, or a little-endian int.
      return Arrival{*probe, SocketAddress::from(source.any), note[CMSG_LEN(0)]};
    }
  }
}

}  // namespace roceway::check
