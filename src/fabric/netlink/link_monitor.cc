#include "fabric/netlink/link_monitor.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <cerrno>

namespace roceway::fabric {

LinkMonitor::LinkMonitor() noexcept
    : socket_{socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE)} {
  sockaddr_nl groups{};
  groups.nl_family = AF_NETLINK;
  groups.nl_groups =
      RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE;
  if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0) {
    socket_ = Descriptor{};
  }
}

LinkMonitor::Changes LinkMonitor::poll() noexcept {
  constexpr int kMostAtOnce = 256;
  Changes changes;
  for (int count = 0; socket_ && count < kMostAtOnce; ++count) {
    // Each notice is a datagram, of which only the type matters.
    nlmsghdr header{};
    if (recv(socket_.get(), &header, sizeof header, 0) >= 0) {
      const bool route = header.nlmsg_type == RTM_NEWROUTE || header.nlmsg_type == RTM_DELROUTE;
      (route ? changes.routes : changes.links) = true;
    } else if (errno == ENOBUFS) {
      changes = {true, true};  // Notices have been lost.
    } else {
      break;
    }
  }
  return changes;
}

}  // namespace roceway::fabric
