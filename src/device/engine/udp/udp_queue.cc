#include "device/engine/udp/udp_queue.h"

#include <netinet/ip.h>
#include <netinet/udp.h>
#include <sys/syscall.h>

#include <array>
#include <cstring>

#include "base/os/bound_socket.h"

namespace roceway::engine {
namespace {

constexpr unsigned kQuietAfter = 256;

template <typename T>
T value_of(const cmsghdr& header) noexcept {
  T value{};
  std::memcpy(&value, CMSG_DATA(&header), sizeof value);
  return value;
}

// The kernel stamps packets by the wall clock, which may be set back.
std::optional<Duration> time_since(const timespec& stamp) noexcept {
  const Duration time = std::chrono::system_clock::now().time_since_epoch() -
                        (std::chrono::seconds{stamp.tv_sec} + Duration{stamp.tv_nsec});
  return time >= 0ns ? std::optional{time} : std::nullopt;
}

}  // namespace

UdpQueue::UdpQueue(Descriptor descriptor, bool offload, Counter& overflows) noexcept
    : descriptor_{std::move(descriptor)},
      overflows_{&overflows},
      can_merge_{offload && set_option(descriptor_, SOL_UDP, UDP_GRO, 1)} {
  set_option(descriptor_, IPPROTO_IP, IP_RECVTOS, 1);
  set_option(descriptor_, IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
  set_option(descriptor_, SOL_UDP, UDP_NO_CHECK6_RX, 1);  // RoCE peers send a checksum of 0.
  set_option(descriptor_, SOL_SOCKET, SO_TIMESTAMPNS, 1);
  set_option(descriptor_, SOL_SOCKET, SO_RXQ_OVFL, 1);
}

bool UdpQueue::receive(MutableBytes space, Arrival& arrival) noexcept {
  // Even a quiet queue uses recvmsg() now and then, for marks and for the kernel's count of what it
  // has dropped.
  const bool plain = quiet_ && small_in_a_row_ % kQuietAfter != 0;
  if (!(plain ? receive_plain(space, arrival) : receive_with_notes(space, arrival))) {
    // Merging is turned off only while the socket is empty: a merged batch that is read later could
    // not be taken apart.
    if (may_be_quiet_ && !quiet_ && small_in_a_row_ >= kQuietAfter) set_quiet(true);
    return false;
  }
  ++small_in_a_row_;
  if (arrival.data.size() > kSmall || arrival.marked) expect_bulk();
  return true;
}

void UdpQueue::set_quiet(bool quiet) noexcept {
  quiet_ = quiet;
  if (can_merge_) set_option(descriptor_, SOL_UDP, UDP_GRO, quiet ? 0 : 1);
}

bool UdpQueue::receive_plain(MutableBytes space, Arrival& arrival) noexcept {
  RawSocketAddress source{.v6 = {}};
  socklen_t source_size = sizeof source;
  const long size = syscall(SYS_recvfrom, descriptor_.get(), space.data(), space.size(), 0, &source,
                            &source_size);
  if (size < 0) return false;
  const Bytes data = space.first(static_cast<std::size_t>(size));
  arrival = {SocketAddress::from(source.any), data, data.size()};
  return true;
}

bool UdpQueue::receive_with_notes(MutableBytes space, Arrival& arrival) noexcept {
  RawSocketAddress source{.v6 = {}};
  iovec piece{space.data(), space.size()};
  msghdr message{};
  message.msg_name = &source;
  message.msg_namelen = sizeof source;
  message.msg_iov = &piece;
  message.msg_iovlen = 1;
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(timespec)) + 3 * CMSG_SPACE(4)> notes{};
  message.msg_control = notes.data();
  message.msg_controllen = notes.size();
  const ssize_t size = syscall(SYS_recvmsg, descriptor_.get(), &message, 0);
  if (size < 0) return false;

  const Bytes data = space.first(static_cast<std::size_t>(size));
  arrival = {SocketAddress::from(source.any), data, data.size()};
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr;
       header = CMSG_NXTHDR(&message, header)) {
    const auto is = [header](int level, int type) {
      return header->cmsg_level == level && header->cmsg_type == type;
    };
    if (is(SOL_SOCKET, SCM_TIMESTAMPNS)) {
      arrival.waited = time_since(value_of<timespec>(*header));
    } else if (is(IPPROTO_IP, IP_TOS)) {
      arrival.marked = IPTOS_ECN(value_of<std::uint8_t>(*header)) == IPTOS_ECN_CE;
    } else if (is(IPPROTO_IPV6, IPV6_TCLASS)) {
      arrival.marked = IPTOS_ECN(value_of<int>(*header)) == IPTOS_ECN_CE;
    } else if (is(SOL_UDP, UDP_GRO) && value_of<std::uint32_t>(*header) != 0) {
      arrival.segment_size = value_of<std::uint32_t>(*header);
    } else if (is(SOL_SOCKET, SO_RXQ_OVFL)) {
      const auto overflows = value_of<std::uint32_t>(*header);
      *overflows_ += overflows - std::exchange(overflows_seen_, overflows);
    }
  }
  return true;
}

}  // namespace roceway::engine
