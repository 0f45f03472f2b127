#include "netlink/link_monitor.h"

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include <array>
#include <cerrno>

namespace roceway::netlink {

void LinkMonitor::Close::operator()(mnl_socket* socket) const noexcept { mnl_socket_close(socket); }

LinkMonitor::LinkMonitor() noexcept
    : socket_{mnl_socket_open2(NETLINK_ROUTE, SOCK_NONBLOCK | SOCK_CLOEXEC)} {
  constexpr unsigned kGroups =
      RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE;
  if (socket_ && mnl_socket_bind(socket_.get(), kGroups, MNL_SOCKET_AUTOPID) < 0) socket_.reset();
}

int LinkMonitor::descriptor() const noexcept {
  return socket_ ? mnl_socket_get_fd(socket_.get()) : -1;
}

LinkMonitor::Changes LinkMonitor::poll() noexcept {
  constexpr int kMostAtOnce = 256;
  Changes changes;
  // Each notice is a datagram, of which only the type matters.
  struct {
    nlmsghdr header;
    std::array<std::byte, 8192> body;
  } notice;
  for (int count = 0; socket_ && count < kMostAtOnce; ++count) {
    if (mnl_socket_recvfrom(socket_.get(), &notice, sizeof notice) >= 0) {
      const std::uint16_t type = notice.header.nlmsg_type;
      (type == RTM_NEWROUTE || type == RTM_DELROUTE ? changes.routes : changes.links) = true;
    } else if (errno == ENOBUFS || errno == ENOSPC) {
      changes = {true, true};  // Notices have been lost, or one was too long for the buffer.
    } else {
      break;
    }
  }
  return changes;
}

}  // namespace roceway::netlink
