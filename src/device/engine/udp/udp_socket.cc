#include "device/engine/udp/udp_socket.h"

#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/os/bound_socket.h"

namespace roceway::engine {
namespace {

// A send buffer that takes nothing for so long is held by a stuck interface: see change_sender().
constexpr Duration kLongestStall = 50ms;

// The control messages of one send.
class Control {
 public:
  explicit Control(msghdr& message) noexcept : message_{message} {
    message.msg_control = space_.data();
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
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(in6_pktinfo)) + CMSG_SPACE(2)> space_{};
};

// Has the kernel put each packet in the queue that Socket::queue_of() names. The members of a group
// are numbered in the order in which they were bound.
bool steer(const Descriptor& member, std::uint32_t key) noexcept {
  constexpr std::uint32_t kDestinationWord = 4;  // Of the BTH.
  std::array<sock_filter, 5> code{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kDestinationWord),
       BPF_STMT(BPF_ALU | BPF_AND | BPF_K, kMask24), BPF_STMT(BPF_ALU | BPF_MUL | BPF_K, key),
       BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, 32 - Socket::kQueueBits), BPF_STMT(BPF_RET | BPF_A, 0)}};
  const sock_fprog program{code.size(), code.data()};
  return setsockopt(member.get(), SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof program) ==
         0;
}

// Most of the process's descriptors are left to the program.
std::size_t most_queues() noexcept {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<std::size_t>(limit.rlim_cur / 4, std::size_t{1} << Socket::kQueueBits);
}

}  // namespace

std::unique_ptr<UdpSocket> UdpSocket::open(const Options& options, Counters& counters) {
  Descriptor descriptor = bind_socket(SOCK_DGRAM, options.addresses, options.port);
  if (!descriptor) return nullptr;
  return std::unique_ptr<UdpSocket>{new UdpSocket{std::move(descriptor), options, counters}};
}

UdpSocket::UdpSocket(Descriptor descriptor, const Options& options, Counters& counters)
    : options_{options}, counters_{counters} {
  RawSocketAddress bound{.v6 = {}};
  socklen_t size = sizeof bound;
  getsockname(descriptor.get(), &bound.any, &size);
  port_ = SocketAddress::from(bound.any).port;

  if (!set_options(descriptor)) {
    throw Error{"cannot forbid fragments on a UDP socket: " + describe_errno()};
  }
  int granted = 0;
  size = sizeof granted;
  getsockopt(descriptor.get(), SOL_SOCKET, SO_RCVBUF, &granted, &size);
  capacity_ = static_cast<std::size_t>(granted);
  can_segment_ = options.offload && set_option(descriptor, SOL_UDP, UDP_SEGMENT, 0);
  queues_.emplace_back(std::move(descriptor), options.offload, counters.socket_overflows);
}

bool UdpSocket::set_options(const Descriptor& socket) const noexcept {
  set_option(socket, IPPROTO_IP, IP_TOS, options_.traffic_class);
  if (!std::ranges::all_of(options_.addresses, &IpAddress::is_v4)) {
    set_option(socket, IPPROTO_IPV6, IPV6_TCLASS, options_.traffic_class);
    set_option(socket, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO);
  }
  set_option(socket, SOL_SOCKET, SO_SNDBUF, static_cast<int>(options_.buffer_size));
  set_option(socket, SOL_SOCKET, SO_RCVBUF, static_cast<int>(options_.buffer_size));
  return set_option(socket, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO);
}

std::uint16_t UdpSocket::source_port(std::uint8_t flow) noexcept {
  if (flow == 0) return port_;
  if (flows_.port(flow) == 0 && flows_.open(flow, queues_.front().descriptor())) {
    set_options(flows_.socket(flow));
    // Stray packets would lie in the buffer for ever.
    set_option(flows_.socket(flow), SOL_SOCKET, SO_RCVBUF, 0);
  }
  return flows_.port(flow);
}

bool UdpSocket::open_queues(std::size_t count) noexcept {
  while (queues_.size() < count) {
    if (!add_queue()) return false;
  }
  return true;
}

bool UdpSocket::add_queue() noexcept {
  const auto watch = [](const Descriptor& poller, const Descriptor& socket, std::size_t queue) {
    epoll_event event{EPOLLIN, {.u64 = queue}};
    return epoll_ctl(poller.get(), EPOLL_CTL_ADD, socket.get(), &event) == 0;
  };
  if (queues_.size() >= most_queues()) return false;
  const Descriptor& first = queues_.front().descriptor();
  if (!poller_) {
    Descriptor poller{epoll_create1(EPOLL_CLOEXEC)};
    if (!watch(poller, first, 0)) return false;
    poller_ = std::move(poller);
  }
  Descriptor twin = bind_twin(SOCK_DGRAM, first);
  if (!twin || (queues_.size() == 1 && !steer(twin, steering_key())) || !set_options(twin) ||
      !watch(poller_, twin, queues_.size())) {
    return false;
  }
  queues_.emplace_back(std::move(twin), options_.offload, counters_.socket_overflows);
  queues_.front().keep_merging();
  queues_.back().keep_merging();
  return true;
}

bool UdpSocket::send(const device::Path& path, Bytes data, std::size_t segment_size,
                     std::size_t queue) noexcept {
  const Sent sent = stalled_.empty() ? try_send(path, data, segment_size) : Sent::kFull;
  if (sent == Sent::kFull) [[unlikely]] {
    // A batch that the route may refuse must not wait here, where nobody could take it apart.
    if (segment_size != 0 && batch_was_refused_) return false;
    stall(path, data, segment_size);
  }
  current_ = queue;
  if (data.size() > UdpQueue::kSmall) queues_[queue].expect_bulk();
  return sent != Sent::kNoBatches;
}

bool UdpSocket::lend(const device::Path& path, Bytes data, std::size_t segment_size,
                     std::size_t queue) noexcept {
  if (!splicer_.load(data)) return false;
  // The socket is not connected, so a send of no bytes names the peer.
  if (send_message(path, {}, segment_size, MSG_MORE) < 0) {
    splicer_.unload();
    return false;
  }
  current_ = queue;
  queues_[queue].expect_bulk();
  return splicer_.finish(sender_for(path), data);
}

// The C library's calls can be cancelled, which costs them atomic instructions, and would leave our
// lock held.
long UdpSocket::send_message(const device::Path& path, Bytes data, std::size_t segment_size,
                             int flags) noexcept {
  const int socket = sender_for(path);
  RawSocketAddress target = path.remote.raw();
  const bool source_is_bound = options_.addresses.size() == 1;
  if (source_is_bound && segment_size == 0) {
    return syscall(SYS_sendto, socket, data.data(), data.size(), flags, &target, target.size());
  }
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
  return syscall(SYS_sendmsg, socket, &message, flags);
}

UdpSocket::Sent UdpSocket::try_send(const device::Path& path, Bytes data,
                                    std::size_t segment_size) noexcept {
  if (send_message(path, data, segment_size, 0) >= 0) [[likely]] {
    if (segment_size != 0) batch_was_refused_ = false;
    return Sent::kDone;
  }
  if (errno == EAGAIN || errno == EINTR) return Sent::kFull;
  // The kernel refuses a batch on a route that has no checksum offload, or uses IPsec.
  if (segment_size != 0 && (errno == EIO || errno == EINVAL || errno == EOPNOTSUPP)) {
    batch_was_refused_ = true;
    return Sent::kNoBatches;
  }
  ++counters_.send_errors;
  return Sent::kDone;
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
    const Sent sent = try_send(first.path, first.data, first.segment_size);
    if (sent == Sent::kFull) {
      if (now >= stuck_at()) change_sender();
      return stalled_.empty();
    }
    if (sent == Sent::kNoBatches) ++counters_.send_errors;
    moved_ = now;
  }
  return true;
}

Instant UdpSocket::stuck_at() const noexcept {
  return stalled_.empty() || options_.addresses.size() == 1 ? kNever : moved_ + kLongestStall;
}

// An interface that holds its packets, as in a storm of pause frames, keeps the send buffer full,
// and so would silence the other rails too. Another socket has an empty buffer.
void UdpSocket::change_sender() noexcept {
  moved_ = std::chrono::steady_clock::now();
  sender_ = open_queues(sender_ + 2) ? sender_ + 1 : 0;
  counters_.send_errors += stalled_.size();
  stalled_.clear();
}

// Reading a queue is quicker than asking which have data, so the queue in use is tried first. After
// a run of packets from it the others get their turn.
bool UdpSocket::receive(MutableBytes space, Arrival& arrival) noexcept {
  constexpr unsigned kLongestRun = 8;
  if (queues_.size() == 1) return queues_.front().receive(space, arrival);
  if (next_ready_ == ready_count_) {
    if (++run_ % kLongestRun != 0 && queues_[current_].receive(space, arrival)) return true;
    const long count =
        syscall(SYS_epoll_pwait, poller_.get(), ready_.data(), ready_.size(), 0, nullptr, 0);
    ready_count_ = static_cast<std::size_t>(std::max(count, 0L));
    next_ready_ = 0;
  }
  while (next_ready_ != ready_count_) {
    current_ = ready_[next_ready_++].data.u64;
    if (queues_[current_].receive(space, arrival)) return true;
  }
  return false;
}

void UdpSocket::add_wakeups(Wakeups& wakeups) noexcept {
  wakeups.when_readable(queues_.size() == 1 ? queues_.front().descriptor().get() : poller_.get());
  if (stalled_.empty()) return;
  wakeups.descriptors.push_back({sender_for(stalled_.front().path), POLLOUT, 0});
  wakeups.at(stuck_at());
}

}  // namespace roceway::engine
