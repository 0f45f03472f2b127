#include "check/probe/prober.h"

#include <algorithm>

#include "netlink/neighbours.h"

namespace roceway::check {
namespace {

// One attempt to reach the peer, of those that fit in kPeerTimeout.
constexpr Duration kAttemptTimeout = 200ms;
// How often an attempt looks whether its TCP connection is up.
constexpr Duration kConnectPollInterval = 2ms;
// A request is repeated after the first of these times, which then doubles up to the second.
constexpr Duration kFirstRetryDelay = 2ms;
constexpr Duration kLongestRetryDelay = 100ms;
// A count may overtake fills. These are the waits for them before a size fails, or they count as
// lost.
constexpr Duration kWaitForLateMtuFills = 5ms;
constexpr Duration kWaitForLateFills = 20ms;
constexpr std::size_t kBurstBytes = std::size_t{64} << 10;
constexpr std::uint32_t kSmallPacket = 96;
// This DSCP is tried where Roceway's own is 0, as a reset to 0 would not show. Many RoCE fabrics
// use it.
constexpr std::uint8_t kUsualDscp = 26;

Descriptor start_connecting(const IpAddress& source, const SocketAddress& target) {
  const RawSocketAddress from = SocketAddress{source, 0}.raw();
  const RawSocketAddress to = target.raw();
  Descriptor stream{socket(to.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (bind(stream.get(), &from.any, from.size()) == 0) {
    // is_connected() tells the outcome.
    static_cast<void>(connect(stream.get(), &to.any, to.size()));
  }
  return stream;
}

bool is_connected(const Descriptor& stream) noexcept {
  RawSocketAddress peer{.v6 = {}};
  socklen_t size = sizeof peer;
  return getpeername(stream.get(), &peer.any, &size) == 0;
}

}  // namespace

Prober::Prober(Endpoint& endpoint, const Fabric& fabric, const Path& path)
    : endpoint_{endpoint},
      scanner_{endpoint, fabric, path},
      own_{fabric.source(path)},
      remote_{fabric.target(path)},
      target_{remote_.address, fabric.hosts[path.to].answer_port},
      token_{fabric.hosts[path.to].token} {}

std::optional<Probe> Prober::ask(Probe question, Duration timeout) {
  if (has_fallen_silent_) return std::nullopt;
  question.token = token_;
  const Instant end = endpoint_.now() + timeout;
  Wakeups again;
  for (Duration wait = kFirstRetryDelay; endpoint_.now() < end;
       wait = std::min<Duration>(2 * wait, kLongestRetryDelay)) {
    socket_->send(question, target_);
    again.deadline = std::min(end, endpoint_.now() + wait);
    while (endpoint_.now() < again.deadline) {
      endpoint_.serve(again);
      for (const Probe& answer : endpoint_.take_answers()) {
        if (answer.token == token_ && answer.batch == question.batch &&
            answer.number == question.number) {
          return answer;
        }
      }
    }
  }
  has_fallen_silent_ = timeout == kPeerTimeout;
  return std::nullopt;
}

void Prober::pause(Duration time) {
  Wakeups end;
  end.at(endpoint_.now() + time);
  while (endpoint_.now() < end.deadline) endpoint_.serve(end);
}

std::optional<Probe> Prober::start_batch(Duration timeout) {
  batch_ = endpoint_.new_batch();
  questions_ = fills_ = 0;
  return ask({.kind = Probe::Kind::kCount, .batch = batch_}, timeout);
}

std::optional<std::uint32_t> Prober::fill(std::uint32_t count, std::size_t packet_size) {
  for (; count != 0; --count) {
    socket_->send({.token = token_, .batch = batch_, .number = fills_++}, target_, packet_size);
  }
  const auto answer = ask({.kind = Probe::Kind::kCount, .batch = batch_, .number = ++questions_});
  return answer ? std::optional{answer->count} : std::nullopt;
}

// TCP repeats a lost SYN only after a second, so each attempt has a connection of its own.
void Prober::reach(Measurement& result) {
  std::vector<Descriptor> streams;
  for (int attempt = 0; attempt < kPeerTimeout / kAttemptTimeout && !(result.udp && result.tcp);
       ++attempt) {
    const Instant end = endpoint_.now() + kAttemptTimeout;
    if (!result.tcp) streams.push_back(start_connecting(own_.address, target_));
    socket_ = scanner_.find_flow(kAttemptTimeout);
    result.udp = socket_ != nullptr;
    while (!(result.tcp = std::any_of(streams.begin(), streams.end(), is_connected)) &&
           endpoint_.now() < end) {
      pause(kConnectPollInterval);
    }
  }
  result.neighbour = result.udp || result.tcp || netlink::neighbour_answers(remote_.address);
  if (result.udp) result.flows = scanner_.scan();
}

void Prober::find_dscp(Measurement& result) {
  const std::uint8_t own = endpoint_.traffic_class();
  const auto trial = static_cast<std::uint8_t>(own >> 2 != 0 ? own : own | kUsualDscp << 2);
  for (const std::uint8_t traffic_class : {own, trial}) {
    socket_->set_traffic_class(traffic_class);
    // A network may drop a class that no job will use, and that is no fault.
    const auto answer = start_batch(traffic_class == own ? kPeerTimeout : kAttemptTimeout);
    if (!answer) break;
    result.dscp_sent = traffic_class >> 2;
    result.dscp_arrived = answer->traffic_class >> 2;
    if (result.dscp_sent != result.dscp_arrived) break;
  }
  socket_->set_traffic_class(own);
}

// Mere loss is not to look like a limit, so a size fails only after 32 tries.
bool Prober::passes(std::size_t packet_size) {
  if (!start_batch()) return false;
  for (int burst = 0; burst < 8; ++burst) {
    if (fill(4, packet_size).value_or(0) != 0) return true;
  }
  pause(kWaitForLateMtuFills);
  return fill(0, 0).value_or(0) != 0;
}

void Prober::find_mtu(Measurement& result) {
  std::uint32_t failing = std::min({own_.mtu, remote_.mtu, 65'535U});
  result.mtu = passes(failing) ? failing : kSmallPacket;
  while (result.mtu + 1 < failing) {
    const std::uint32_t size = (result.mtu + failing) / 2;
    (passes(size) ? result.mtu : failing) = size;
  }
}

void Prober::count_losses(Measurement& result, std::uint32_t probes, Duration limit) {
  const std::uint32_t size = std::min(result.mtu, own_.roce_mtu + kSmallPacket);
  const auto burst = static_cast<std::uint32_t>(std::min<std::size_t>(kBurstBytes / size, 32));
  const Instant end = endpoint_.now() + limit;
  std::optional<std::uint32_t> arrived = start_batch() ? std::optional{0U} : std::nullopt;
  while (arrived && fills_ < probes && endpoint_.now() < end) {
    arrived = fill(std::min(burst, probes - fills_), size);
  }
  if (arrived && *arrived != fills_) {
    pause(kWaitForLateFills);
    arrived = fill(0, 0);
  }
  if (!arrived) {
    result.failure = "it stopped answering during the check";
    return;
  }
  result.probes = fills_;
  result.lost = fills_ - std::min(*arrived, fills_);
}

}  // namespace roceway::check
