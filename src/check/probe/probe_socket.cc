#include "check/probe/probe_socket.h"

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include <algorithm>
#include <cstring>

#include "base/os/bound_socket.h"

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
  return ProbeSocket{std::move(socket), port, address.is_v4()};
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
      // The only control message asked for is the traffic class: a byte, or a little-endian int.
      return Arrival{*probe, SocketAddress::from(source.any), note[CMSG_LEN(0)]};
    }
  }
}

// A time stamp comes from each interface on the way out, so the last stamp names the member of a
// bond.
void ProbeSocket::trace_up_to(int hops) noexcept {
  const int level = v4_ ? IPPROTO_IP : IPPROTO_IPV6;
  set_option(socket_, level, v4_ ? IP_TTL : IPV6_UNICAST_HOPS, hops);
  set_option(socket_, level, v4_ ? IP_RECVERR : IPV6_RECVERR, 1);
  set_option(socket_, level, v4_ ? IP_PKTINFO : IPV6_RECVPKTINFO, 1);
  set_option(socket_, SOL_SOCKET, SO_TIMESTAMPING,
             SOF_TIMESTAMPING_TX_SCHED | SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_OPT_CMSG);
}

std::optional<ProbeSocket::Trace> ProbeSocket::read_trace() {
  alignas(cmsghdr) std::array<std::byte, 512> notes{};
  msghdr message{nullptr, 0, nullptr, 0, notes.data(), notes.size(), 0};
  if (recvmsg(socket_.get(), &message, MSG_ERRQUEUE) < 0) return std::nullopt;
  struct {
    sock_extended_err error;
    RawSocketAddress offender;
  } report{};
  unsigned interface = 0;
  for (cmsghdr* note = CMSG_FIRSTHDR(&message); note != nullptr;
       note = CMSG_NXTHDR(&message, note)) {
    const auto copy_to = [note](auto& value) {
      std::memcpy(&value, CMSG_DATA(note), std::min(sizeof value, note->cmsg_len - CMSG_LEN(0)));
    };
    if (note->cmsg_level != (v4_ ? IPPROTO_IP : IPPROTO_IPV6)) continue;
    if (note->cmsg_type == (v4_ ? IP_RECVERR : IPV6_RECVERR)) {
      copy_to(report);
    } else if (in_pktinfo v4{}; v4_ && note->cmsg_type == IP_PKTINFO) {
      copy_to(v4);
      interface = static_cast<unsigned>(v4.ipi_ifindex);
    } else if (in6_pktinfo v6{}; !v4_ && note->cmsg_type == IPV6_PKTINFO) {
      copy_to(v6);
      interface = v6.ipi6_ifindex;
    }
  }
  if (report.error.ee_origin == SO_EE_ORIGIN_TIMESTAMPING) return Trace{interface};
  const bool expired = report.error.ee_origin == (v4_ ? SO_EE_ORIGIN_ICMP : SO_EE_ORIGIN_ICMP6) &&
                       report.error.ee_type == (v4_ ? ICMP_TIME_EXCEEDED : ICMP6_TIME_EXCEEDED);
  return expired ? Trace{0, SocketAddress::from(report.offender.any).ip} : Trace{};
}

}  // namespace roceway::check
