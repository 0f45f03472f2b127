#include "fabric/tcp_sentry.h"

#include <netinet/tcp.h>

#include <cerrno>

#include "base/bound_socket.h"

namespace roceway::fabric {
namespace {

class TcpInquiry final : public Inquiry {
 public:
  TcpInquiry(const device::Path& path, std::uint32_t identity) noexcept : identity_{identity} {
    const RawSocketAddress local = SocketAddress{path.local, 0}.raw();
    const RawSocketAddress remote = path.remote.raw();
    socket_ =
        Descriptor{socket(remote.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    // While the peer is stopped, the two kernels keep checking on each other.
    set_option(socket_, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket_, IPPROTO_TCP, TCP_KEEPIDLE, 2);
    set_option(socket_, IPPROTO_TCP, TCP_KEEPINTVL, 1);
    set_option(socket_, IPPROTO_TCP, TCP_KEEPCNT, 3);
    if (bind(socket_.get(), &local.any, local.size()) != 0 ||
        (connect(socket_.get(), &remote.any, remote.size()) != 0 && errno != EINPROGRESS)) {
      presence_ = from_error();
    }
  }

  [[nodiscard]] Presence poll() noexcept override {
    if (presence_ != Presence::kAsking && presence_ != Presence::kStopped) return presence_;
    pollfd connected{socket_.get(), POLLOUT, 0};
    if (::poll(&connected, 1, 0) != 1) return presence_;
    std::uint32_t answer = 0;
    const ssize_t size = recv(socket_.get(), &answer, sizeof answer, 0);
    if (size < 0) {
      presence_ = errno == EAGAIN ? Presence::kStopped : from_error();
    } else if (size == 0) {
      presence_ = Presence::kUnreachable;  // Ended as it was about to answer: ask again.
    } else {
      presence_ = answer == identity_ ? Presence::kRunning : Presence::kGone;
    }
    return presence_;
  }

 private:
  static Presence from_error() noexcept {
    return errno == ECONNREFUSED ? Presence::kGone : Presence::kUnreachable;
  }

  Descriptor socket_;
  std::uint32_t identity_;
  Presence presence_ = Presence::kAsking;
};

}  // namespace

void TcpSentry::serve() noexcept {
  constexpr int kMostAtOnce = 256;
  // Even in vain, accept4() makes a socket and a file.
  if (pollfd asked{listener_.get(), POLLIN, 0}; poll(&asked, 1, 0) == 0) {
    out_of_descriptors_ = false;
    return;
  }
  for (int served = 0; served < kMostAtOnce; ++served) {
    const Descriptor asker{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    out_of_descriptors_ = !asker && (errno == EMFILE || errno == ENFILE);
    if (!asker) return;
    send(asker.get(), &identity_, sizeof identity_, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

std::unique_ptr<Inquiry> TcpSentry::ask(const device::Path& path, std::uint32_t identity) {
  return std::make_unique<TcpInquiry>(path, identity);
}

void TcpSentry::add_wakeups(Wakeups& wakeups) noexcept {
  // A question that cannot be taken keeps the listener readable, and the keeper would spin.
  if (out_of_descriptors_) return wakeups.at(std::chrono::steady_clock::now() + 100ms);
  wakeups.when_readable(listener_.get());
}

}  // namespace roceway::fabric
