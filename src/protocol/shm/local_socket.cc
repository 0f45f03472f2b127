#include "protocol/shm/local_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <string>

#include "base/os/files.h"

namespace roceway::protocol {
namespace {

// A first message waits this long at most for its receiver to find the ring.
constexpr Duration kSocketPollInterval = 1ms;
// Bounds the time that a stranger's flood takes from one poll.
constexpr int kMostDatagramsPerPoll = 64;

class AbstractName {
 public:
  explicit AbstractName(std::uint32_t name) noexcept {
    address_.sun_family = AF_UNIX;
    std::snprintf(&address_.sun_path[1], kLength, "roceway-%08x", name);
  }
  [[nodiscard]] sockaddr* address() noexcept { return reinterpret_cast<sockaddr*>(&address_); }

  static constexpr std::size_t kLength = sizeof "roceway-01234567";
  static constexpr socklen_t kSize = offsetof(sockaddr_un, sun_path) + kLength;

 private:
  sockaddr_un address_{};
};

// The msghdr of a datagram, with room for one descriptor.
class DatagramHeader {
 public:
  explicit DatagramHeader(LocalSocket::Datagram& datagram) noexcept
      : piece_{&datagram, sizeof datagram} {
    header_.msg_iov = &piece_;
    header_.msg_iovlen = 1;
    header_.msg_control = control_.data();
    header_.msg_controllen = CMSG_LEN(sizeof(int));
  }
  DatagramHeader(const DatagramHeader&) = delete;
  DatagramHeader& operator=(const DatagramHeader&) = delete;
  ~DatagramHeader() = default;

  [[nodiscard]] msghdr& header() noexcept { return header_; }
  void put_file(int file) noexcept {
    cmsghdr* const control = CMSG_FIRSTHDR(&header_);
    control->cmsg_len = CMSG_LEN(sizeof file);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(control), &file, sizeof file);
    if (file < 0) header_.msg_controllen = 0;
  }
  [[nodiscard]] Descriptor take_file() noexcept {
    int file = -1;
    if (const cmsghdr* const control = CMSG_FIRSTHDR(&header_)) {
      std::memcpy(&file, CMSG_DATA(control), sizeof file);
    }
    return Descriptor{file};
  }

 private:
  iovec piece_;
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> control_{};
  msghdr header_{};
};

Descriptor make_local_socket() noexcept {
  return Descriptor{socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

std::uint32_t own_network() {
  const std::string space = read_link("/proc/self/ns/net");
  if (space.empty()) return 0;
  const std::string boot = read_line("/proc/sys/kernel/random/boot_id");
  return static_cast<std::uint32_t>(std::hash<std::string>{}(boot + space)) | 1;
}

}  // namespace

void LocalSocket::open(Random& random) {
  Descriptor socket = make_local_socket();
  for (int tries = 3; socket && tries != 0; --tries) {
    const auto name = static_cast<std::uint32_t>(random.next()) | 1;
    if (bind(socket.get(), AbstractName{name}.address(), AbstractName::kSize) != 0) continue;
    socket_ = std::move(socket);
    address_ = {random.next(), name, own_network()};
    next_poll_ = {};
    return;
  }
}

LocalSocket::Outcome LocalSocket::send(std::uint32_t to, const Datagram& datagram,
                                       int file) const noexcept {
  Datagram copy = datagram;
  AbstractName name{to};
  DatagramHeader message{copy};
  message.header().msg_name = name.address();
  message.header().msg_namelen = AbstractName::kSize;
  message.put_file(file);
  if (sendmsg(socket_.get(), &message.header(), MSG_NOSIGNAL) >= 0) return Outcome::kSent;
  // A user may have only as many descriptors on their way as a process may have open.
  const bool passes =
      errno == EAGAIN || errno == ETOOMANYREFS || errno == ENOBUFS || errno == ENOMEM;
  return passes ? Outcome::kNoRoom : Outcome::kRefused;
}

bool LocalSocket::post(const LocalAddress& to, Datagram datagram, int file) noexcept {
  datagram.secret = to.secret;
  datagram.sender = address_;
  const Outcome outcome = send(to.name, datagram, file);
  if (outcome != Outcome::kNoRoom) return outcome == Outcome::kSent;
  Descriptor copy{file >= 0 ? fcntl(file, F_DUPFD_CLOEXEC, 0) : -1};
  if (file >= 0 && !copy) return false;
  unsent_.push_back({to.name, datagram, std::move(copy)});
  next_poll_ = {};
  return true;
}

bool LocalSocket::has_unsent(const LocalAddress& to) const noexcept {
  return std::ranges::find(unsent_, to.name, &Unsent::to) != unsent_.end();
}

bool LocalSocket::has_closed(const LocalAddress& other) const noexcept {
  const SpareDescriptor::Loan loan{&spare_};
  const Descriptor probe = make_local_socket();
  return probe &&
         connect(probe.get(), AbstractName{other.name}.address(), AbstractName::kSize) != 0 &&
         errno == ECONNREFUSED;
}

bool LocalSocket::poll(Instant now, const Handler& handler) {
  std::erase_if(unsent_, [this](const Unsent& one) {
    return send(one.to, one.datagram, one.file.get()) != Outcome::kNoRoom;
  });
  next_poll_ = now + kSocketPollInterval;
  for (int left = kMostDatagramsPerPoll; left != 0; --left) {
    // The kernel drops a file for which there is no descriptor, so one is freed first.
    if (recv(socket_.get(), nullptr, 0, MSG_PEEK) < 0) break;
    next_poll_ = now;  // Datagrams come in crowds, and few can wait in the socket.
    const SpareDescriptor::Loan loan{&spare_};
    Datagram datagram;
    DatagramHeader message{datagram};
    const ssize_t size = recvmsg(socket_.get(), &message.header(), MSG_CMSG_CLOEXEC | MSG_TRUNC);
    if (size < 0) break;
    const Descriptor file = message.take_file();
    if (size == sizeof datagram && datagram.secret == address_.secret && !handler(datagram, file))
      return false;
  }
  const pollfd readable{socket_.get(), POLLIN, 0};
  if (watch_ && watch_->watch({&readable, 1}) && unsent_.empty()) next_poll_ = kNever;
  return true;
}

void LocalSocket::add_wakeups(Wakeups& wakeups) noexcept {
  if (!socket_) return;
  wakeups.when_readable(socket_.get());
  if (!unsent_.empty()) wakeups.at(std::chrono::steady_clock::now() + kSocketPollInterval);
  next_poll_ = {};
}

}  // namespace roceway::protocol
