#include "fabric/liveness/tcp_prober.h"

#include <linux/filter.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/os/bound_socket.h"

namespace roceway::fabric {
namespace {

// A question's TTL, or hop limit, tells the peer's kernel which of its two listeners is meant.
constexpr int kProcessTtl = 64;
constexpr int kListenerTtl = 255;
constexpr std::uint32_t kLeastListenerTtl = 192;

// A process that is out of descriptors tries again to accept after this time.
constexpr Duration kAcceptRetryDelay = 100ms;
// While a peer is stopped, TCP keepalives show within five seconds that its host has gone.
constexpr int kKeepAliveIdleSeconds = 2;
constexpr int kKeepAliveIntervalSeconds = 1;
constexpr int kKeepAliveProbes = 3;
// How long the overflow listener holds back a connection, where it can have no socket filter.
constexpr int kDeferAcceptSeconds = 60;

struct Answer {
  std::uint32_t identity = 0;
  std::array<std::byte, 16> asker{};  // The address that the question came from, as a GID.
};

bool attach(const Descriptor& socket, int option, std::span<sock_filter> code) noexcept {
  const sock_fprog program{static_cast<unsigned short>(code.size()), code.data()};
  return setsockopt(socket.get(), SOL_SOCKET, option, &program, sizeof program) == 0;
}

// Linux ignores every SYN while a listener's accept queue is full, as that of a stopped process
// soon is in a large job. This opens a second listener on the same port, which completes no
// handshake and so never fills. Returns no descriptor if the kernel cannot do that.
Descriptor open_overflow_listener(const Descriptor& first) noexcept {
  constexpr auto kIpHeader = static_cast<std::uint32_t>(SKF_NET_OFF);
  // This filter returns the listener's place in the order of the calls to listen().
  std::array<sock_filter, 8> choose_by_ttl{{
      {BPF_LD | BPF_B | BPF_ABS, 0, 0, kIpHeader},
      {BPF_JMP | BPF_JGE | BPF_K, 2, 0, 0x60},  // The version is 6.
      {BPF_LD | BPF_B | BPF_ABS, 0, 0, kIpHeader + 8},
      {BPF_JMP | BPF_JA, 0, 0, 1},
      {BPF_LD | BPF_B | BPF_ABS, 0, 0, kIpHeader + 7},
      {BPF_JMP | BPF_JGE | BPF_K, 0, 1, kLeastListenerTtl},
      {BPF_RET | BPF_K, 0, 0, 1},
      {BPF_RET | BPF_K, 0, 0, 0},
  }};
  std::array<sock_filter, 4> only_syn_and_rst{{
      {BPF_LD | BPF_B | BPF_ABS, 0, 0, 13},
      {BPF_JMP | BPF_JSET | BPF_K, 0, 1, TH_SYN | TH_RST},
      {BPF_RET | BPF_K, 0, 0, UINT32_MAX},
      {BPF_RET | BPF_K, 0, 0, 0},
  }};

  Descriptor second = bind_twin(SOCK_STREAM, first);
  // Deferring is the second choice, as handshakes that end in a SYN cookie get past it.
  if (!attach(second, SO_ATTACH_FILTER, only_syn_and_rst)) {
    set_option(second, IPPROTO_TCP, TCP_DEFER_ACCEPT, kDeferAcceptSeconds);
  }
  const bool done = second && listen(second.get(), SOMAXCONN) == 0 &&
                    attach(second, SO_ATTACH_REUSEPORT_CBPF, choose_by_ttl);
  return done ? std::move(second) : Descriptor{};
}

class SocketProbe final : public LivenessProbe {
 public:
  SocketProbe(Question question, Descriptor socket, const device::Path& path,
              std::uint32_t identity,
              std::vector<TcpLivenessProber::Translation>& translations) noexcept
      : question_{question},
        socket_{std::move(socket)},
        path_{path},
        identity_{identity},
        translations_{translations} {
    if (!socket_) {
      presence_ = Presence::kUnasked;
      return;
    }
    if (question != Question::kUdpPort) set_tcp_options(path.remote.ip.is_v4());
    const RawSocketAddress local = SocketAddress{path.local, 0}.raw();
    const RawSocketAddress remote = path.remote.raw();
    if (bind(socket_.get(), &local.any, local.size()) != 0 ||
        (connect(socket_.get(), &remote.any, remote.size()) != 0 && errno != EINPROGRESS)) {
      note(from_error());
    }
  }

  [[nodiscard]] Presence poll() noexcept override {
    if (socket_) note(question_ == Question::kUdpPort ? poll_udp() : poll_tcp());
    return presence_;
  }

 private:
  void set_tcp_options(bool v4) const noexcept {
    const int ttl = question_ == Question::kListener ? kListenerTtl : kProcessTtl;
    set_option(socket_, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_TTL : IPV6_UNICAST_HOPS, ttl);
    if (question_ == Question::kListener) {
      // Closing then sends a reset, on which the peer's kernel forgets the handshake.
      const linger abort{1, 0};
      setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &abort, sizeof abort);
      return;
    }
    // While the peer is stopped, the two kernels keep checking on each other.
    set_option(socket_, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket_, IPPROTO_TCP, TCP_KEEPIDLE, kKeepAliveIdleSeconds);
    set_option(socket_, IPPROTO_TCP, TCP_KEEPINTVL, kKeepAliveIntervalSeconds);
    set_option(socket_, IPPROTO_TCP, TCP_KEEPCNT, kKeepAliveProbes);
  }

  // A send reports the ICMP error that an earlier send has brought.
  [[nodiscard]] Presence poll_udp() const noexcept {
    const bool refused = send(socket_.get(), "", 0, 0) < 0 && errno == ECONNREFUSED;
    return refused ? Presence::kGone : Presence::kAsking;
  }

  [[nodiscard]] Presence poll_tcp() noexcept {
    pollfd connected{socket_.get(), POLLOUT, 0};
    if (::poll(&connected, 1, 0) != 1) return presence_;
    Answer answer;
    const ssize_t size = recv(socket_.get(), &answer, sizeof answer, 0);
    if (size > 0 && answer.identity != identity_) return Presence::kGone;
    if (size == sizeof answer) note_source(IpAddress{answer.asker});
    if (size > 0) return Presence::kRunning;
    // The peer ended as it was about to answer, so it has to be asked again.
    if (size == 0) return Presence::kUnreachable;
    if (errno != EAGAIN) return from_error();
    return question_ == Question::kListener ? Presence::kListening : Presence::kStopped;
  }

  void note_source(const IpAddress& seen) {
    const TcpLivenessProber::Translation translation{path_.local, path_.remote.ip, seen};
    if (seen != path_.local && std::ranges::count(translations_, translation) == 0) {
      translations_.push_back(translation);
    }
  }

  static Presence from_error() noexcept {
    if (errno == ECONNREFUSED) return Presence::kRefused;
    const bool shortage = errno == EADDRINUSE || errno == ENOBUFS || errno == ENOMEM;
    return shortage ? Presence::kUnasked : Presence::kUnreachable;
  }

  // A final answer frees the descriptor for the next question.
  void note(Presence presence) noexcept {
    presence_ = presence;
    if (presence != Presence::kAsking && presence != Presence::kStopped) socket_ = Descriptor{};
  }

  Question question_;
  Descriptor socket_;
  device::Path path_;
  std::uint32_t identity_;
  std::vector<TcpLivenessProber::Translation>& translations_;
  Presence presence_ = Presence::kAsking;
};

}  // namespace

TcpLivenessProber::TcpLivenessProber(Descriptor listener, std::uint32_t identity) noexcept
    : listener_{std::move(listener)},
      overflow_listener_{open_overflow_listener(listener_)},
      identity_{identity} {}

void TcpLivenessProber::serve() noexcept {
  constexpr int kMostAtOnce = 256;
  spare_.refill();
  // Polling first is cheaper: accept4() makes a socket and a file even when nobody has connected.
  if (pollfd asked{listener_.get(), POLLIN, 0}; poll(&asked, 1, 0) == 0) {
    out_of_descriptors_ = false;
    return;
  }
  for (int served = 0; served < kMostAtOnce; ++served) {
    RawSocketAddress source{.v6 = {}};
    socklen_t size = sizeof source;
    const Descriptor asker{accept4(listener_.get(), &source.any, &size, SOCK_CLOEXEC)};
    out_of_descriptors_ = !asker && (errno == EMFILE || errno == ENFILE);
    if (!asker) return;
    Answer answer{identity_};
    copy_bytes(answer.asker.data(), SocketAddress::from(source.any).ip.gid());
    send(asker.get(), &answer, sizeof answer, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

std::unique_ptr<LivenessProbe> TcpLivenessProber::ask(Question question, const device::Path& path,
                                                      std::uint32_t identity) {
  const auto open = [&] {
    const int type = question == Question::kUdpPort ? SOCK_DGRAM : SOCK_STREAM;
    return Descriptor{
        socket(path.remote.raw().any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  };
  Descriptor opened = open();
  if (!opened) {
    const SpareDescriptor::Loan loan{&spare_};
    opened = open();
  }
  return std::make_unique<SocketProbe>(question, std::move(opened), path, identity, translations_);
}

std::optional<IpAddress> TcpLivenessProber::translation_on(
    const device::Path& path) const noexcept {
  for (const auto& [local, remote, seen] : translations_) {
    if (local == path.local && remote == path.remote.ip) return seen;
  }
  return std::nullopt;
}

void TcpLivenessProber::add_wakeups(Wakeups& wakeups) noexcept {
  // A question that cannot be taken keeps the listener readable, and the keeper would spin.
  if (out_of_descriptors_) {
    wakeups.at(std::chrono::steady_clock::now() + kAcceptRetryDelay);
  } else {
    wakeups.when_readable(listener_.get());
  }
}

}  // namespace roceway::fabric
