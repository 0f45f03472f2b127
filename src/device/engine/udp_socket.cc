#include "device/engine/udp_socket.h"

#include <netinet/ip.h>
#include <netinet/udp.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "base/bound_socket.h"
#include "base/error.h"

namespace roceway::engine {
namespace {

// The control messages of one send or receive.
class Control {
 public:
  explicit Control(msghdr& message, bool to_receive = false) noexcept : message_{message} {
    message.msg_control = space_.data();
    message.msg_controllen = to_receive ? space_.size() : 0;
  }
  template <typename T>
  void add(int level, int type, const T& value) noexcept {
    auto* const header = reinterpret_cast<cmsghdr*>(&space_[message_.msg_controllen]);
    header->cmsg_len = CMSG_LEN(sizeof value);
    header->cmsg_level = level;
    header->cmsg_type = type;
    std::memcpy(CMSG_DATA(header), &value, sizeof value);
    message_.msg_controllen += CMSG_SPACE(sizeof value);
  }
  // The ICRC covers the source address, so the kernel must not be left to choose it.
  void add_source(const IpAddress& source, unsigned interface) noexcept {
    if (source.is_v4()) {
      in_pktinfo info{};
      info.ipi_ifindex = static_cast<int>(interface);
      std::memcpy(&info.ipi_spec_dst, source.gid().last<4>().data(), 4);
      add(IPPROTO_IP, IP_PKTINFO, info);
    } else {
      in6_pktinfo info{};
      info.ipi6_ifindex = interface;
      std::memcpy(&info.ipi6_addr, source.gid().data(), 16);
      add(IPPROTO_IPV6, IPV6_PKTINFO, info);
    }
  }

 private:
  msghdr& message_;
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(timespec)) + 3 * CMSG_SPACE(4)> space_{};
};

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

std::unique_ptr<UdpSocket> UdpSocket::open(const Options& options, Counters& counters) {
  Descriptor descriptor = bind_socket(SOCK_DGRAM, options.addresses, options.port);
  if (!descriptor) return nullptr;
  return std::unique_ptr<UdpSocket>{new UdpSocket{std::move(descriptor), options, counters}};
}

UdpSocket::UdpSocket(Descriptor descriptor, const Options& options, Counters& counters)
    : descriptor_{std::move(descriptor)}, options_{options}, counters_{counters} {
  RawSocketAddress bound{.v6 = {}};
  socklen_t size = sizeof bound;
  getsockname(descriptor_.get(), &bound.any, &size);
  port_ = SocketAddress::from(bound.any).port;

  if (!set_options()) throw Error{"cannot forbid fragments on a UDP socket: " + describe_errno()};
  int granted = 0;
  size = sizeof granted;
  getsockopt(descriptor_.get(), SOL_SOCKET, SO_RCVBUF, &granted, &size);
  capacity_ = static_cast<std::size_t>(granted);
  can_segment_ = options.offload && set_option(descriptor_, SOL_UDP, UDP_SEGMENT, 0);
}

bool UdpSocket::set_options() noexcept {
  set_option(descriptor_, IPPROTO_IP, IP_TOS, options_.traffic_class);
  set_option(descriptor_, IPPROTO_IP, IP_RECVTOS, 1);
  set_option(descriptor_, SOL_SOCKET, SO_TIMESTAMPNS, 1);
  if (!std::ranges::all_of(options_.addresses, &IpAddress::is_v4)) {
    set_option(descriptor_, IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
    set_option(descriptor_, IPPROTO_IPV6, IPV6_TCLASS, options_.traffic_class);
    set_option(descriptor_, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO);
    set_option(descriptor_, SOL_UDP, UDP_NO_CHECK6_RX, 1);  // RoCE peers send a checksum of 0.
  }
  set_option(descriptor_, SOL_SOCKET, SO_RXQ_OVFL, 1);
  set_option(descriptor_, SOL_SOCKET, SO_SNDBUF, static_cast<int>(options_.buffer_size));
  set_option(descriptor_, SOL_SOCKET, SO_RCVBUF, static_cast<int>(options_.buffer_size));
  can_merge_ = options_.offload && set_option(descriptor_, SOL_UDP, UDP_GRO, quiet_ ? 0 : 1);
  return set_option(descriptor_, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO);
}

void UdpSocket::send(const device::Path& path, Bytes data, std::size_t segment_size) noexcept {
  if (!stalled_.empty() || !try_send(path, data, segment_size)) [[unlikely]] {
    stall(path, data, segment_size);
  }
}

bool UdpSocket::try_send(const device::Path& path, Bytes data, std::size_t segment_size) noexcept {
  RawSocketAddress target = path.remote.raw();
  const bool source_is_bound = options_.addresses.size() == 1;
  long result = 0;
  // The C library's calls can be cancelled, which costs them atomic instructions, and would leave
  // our lock held.
  if (source_is_bound && segment_size == 0) {
    result =
        syscall(SYS_sendto, descriptor_.get(), data.data(), data.size(), 0, &target, target.size());
  } else {
    iovec piece{const_cast<std::byte*>(data.data()), data.size()};
    msghdr message{};
    message.msg_name = &target;
    message.msg_namelen = target.size();
    message.msg_iov = &piece;
    message.msg_iovlen = 1;
    Control control{message};
    if (!source_is_bound) control.add_source(path.local, path.interface);
    if (segment_size != 0)
      control.add(SOL_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(segment_size));
    result = syscall(SYS_sendmsg, descriptor_.get(), &message, 0);
  }
  if (result >= 0) [[likely]] {
    if (static_cast<std::size_t>(result) > kSmall) set_quiet(false);
    return true;
  }
  if (errno == EAGAIN || errno == EINTR) return false;
  ++counters_.send_errors;
  // The kernel refuses a batch on a route that has no checksum offload, or uses IPsec. The batch
  // is lost, and is sent again packet by packet, with the ICRCs of IP ID 0.
  if (segment_size != 0 && (errno == EIO || errno == EINVAL || errno == EOPNOTSUPP)) {
    can_segment_ = false;
  }
  return true;
}

void UdpSocket::stall(const device::Path& path, Bytes data, std::size_t segment_size) {
  // Timers go on sending while a link is stuck. What they send is repeated, so it may be lost.
  constexpr std::size_t kMostStalled = 256;
  if (stalled_.size() == kMostStalled) {
    ++counters_.send_errors;
    return;
  }
  if (stalled_.empty()) moved_ = std::chrono::steady_clock::now();
  stalled_.push_back({path, {data.begin(), data.end()}, segment_size});
}

bool UdpSocket::send_stalled() noexcept {
  const Instant now = std::chrono::steady_clock::now();
  for (; !stalled_.empty(); stalled_.pop_front()) {
    const Stalled& first = stalled_.front();
    if (!try_send(first.path, first.data, first.segment_size)) {
      if (now >= stuck_at()) replace_descriptor();
      return stalled_.empty();
    }
    moved_ = now;
  }
  return true;
}

Instant UdpSocket::stuck_at() const noexcept {
  return stalled_.empty() || options_.addresses.size() == 1 ? kNever : moved_ + 50ms;
}

// An interface that holds its packets, as in a storm of pause frames, keeps the send buffer full,
// and so would silence the other rails too. A new socket has an empty one.
void UdpSocket::replace_descriptor() noexcept {
  moved_ = std::chrono::steady_clock::now();
  Descriptor fresh = bind_twin(descriptor_);
  if (!fresh) return;
  descriptor_ = std::move(fresh);
  set_options();
  overflows_ = 0;
  counters_.send_errors += stalled_.size();
  stalled_.clear();
}

// recvmsg() takes twice as long as recvfrom(), but only it tells where merged packets end, when
// they came and whether they were marked. While packets are small, none of that is needed, and the
// kernel is told not to merge.
bool UdpSocket::receive(Arrival& arrival) noexcept {
  constexpr unsigned kQuietAfter = 256;
  // Now and then all the same, for marks and for the kernel's count of what it has dropped.
  const bool plain = quiet_ && !merged_left_ && small_in_a_row_ % kQuietAfter != 0;
  if (!(plain ? receive_plain(arrival) : receive_with_notes(arrival))) {
    merged_left_ = false;
    return false;
  }
  if (arrival.data.size() > kSmall || arrival.marked) {
    set_quiet(false);
  } else if (++small_in_a_row_ == kQuietAfter) {
    set_quiet(true);
  }
  return true;
}

void UdpSocket::set_quiet(bool quiet) noexcept {
  if (!quiet) small_in_a_row_ = 0;
  if (std::exchange(quiet_, quiet) == quiet || !can_merge_) return;
  set_option(descriptor_, SOL_UDP, UDP_GRO, quiet ? 0 : 1);
  merged_left_ = quiet;
}

bool UdpSocket::receive_plain(Arrival& arrival) noexcept {
  RawSocketAddress source{.v6 = {}};
  socklen_t source_size = sizeof source;
  const long size = syscall(SYS_recvfrom, descriptor_.get(), bounce_.data(), bounce_.size(), 0,
                            &source, &source_size);
  if (size < 0) return false;
  const Bytes data = Bytes{bounce_}.first(static_cast<std::size_t>(size));
  arrival = {SocketAddress::from(source.any), data, data.size()};
  return true;
}

bool UdpSocket::receive_with_notes(Arrival& arrival) noexcept {
  RawSocketAddress source{.v6 = {}};
  iovec piece{bounce_.data(), bounce_.size()};
  msghdr message{};
  message.msg_name = &source;
  message.msg_namelen = sizeof source;
  message.msg_iov = &piece;
  message.msg_iovlen = 1;
  const Control control{message, true};
  const ssize_t size = syscall(SYS_recvmsg, descriptor_.get(), &message, 0);
  if (size < 0) return false;

  const Bytes data = Bytes{bounce_}.first(static_cast<std::size_t>(size));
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
      counters_.socket_overflows += overflows - std::exchange(overflows_, overflows);
    }
  }
  return true;
}

void UdpSocket::add_wakeups(Wakeups& wakeups) noexcept {
  const int events = stalled_.empty() ? POLLIN : POLLIN | POLLOUT;
  wakeups.descriptors.push_back({descriptor_.get(), static_cast<std::int16_t>(events), 0});
  wakeups.at(stuck_at());
}

}  // namespace roceway::engine
