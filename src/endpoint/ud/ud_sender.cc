#include "endpoint/ud/ud_sender.h"

#include <algorithm>

#include "wire/packet.h"

namespace roceway::endpoint {
namespace {

// A query for the peer's count is repeated after this time, and then twice as late each time.
constexpr Duration kFirstQueryRetry = 1ms;
constexpr std::uint8_t kMostQueryDoublings = 7;
// A full port has room again as soon as its device has sent. A broken port is reopened only by
// housekeeping.
constexpr Duration kRetryWhenFull = 10us;
constexpr Duration kRetryWhenBroken = 10ms;

}  // namespace

void UdSender::transmit(Instant now) {
  port_was_full_ = false;
  if (path_ != nullptr && !stream_.idle()) transmit_stream(now, *path_);
  if (receiver_.ack_deadline() <= now) send_ack(now, *receiver_.answer_path());
}

void UdSender::transmit_stream(Instant now, Path& path) {
  const DatagramPort& port = devices_.datagrams(path.device_index);
  const bool writable = path.on_nic() || devices_.socket().writable();
  // While an introduction is needed, `path` is the inherited one, whose MTU has room for the
  // introduction: any pong would have ended the need.
  const Bytes introduction =
      idle_state_.readiness.needs_introduction() ? control_.introduction() : Bytes{};
  const std::size_t room = Datagram::room(path.mtu, introduction.size());
  bool any = false;
  for (;; any = true) {
    Datagram datagram{.introduction = introduction};
    const bool retransmits = stream_.has_lost();
    port_was_full_ = !writable || !port.can_send();
    if (port_was_full_ || !stream_.poll_datagram(now, room, datagram)) break;
    add(now, path, datagram);
    // Some paths pass single packets and drop batches.
    if (retransmits) flush(path);
  }
  if (!any) return;
  flush(path);
  path.mark_used();
  if (!path.mtu_confirmed) validator_.revalidate(now, path);
  devices_.expect_more_data(path.device_index, now, paths_.joins_nics());
}

void UdSender::send_empty(Instant now, const Path& path, bool urgent) noexcept {
  Datagram datagram{.urgent = urgent};
  add(now, path, datagram);
  flush(path);
}

void UdSender::add(Instant now, const Path& path, Datagram& datagram) noexcept {
  datagram.to = idle_state_.peer.token;
  datagram.from = control_.token();
  datagram.mtu = std::max<std::uint32_t>(path.mtu, wire::kMinMtu);
  datagram.version = path.version;
  datagram.ack = receiver_.poll_ack(now);
  devices_.datagrams(path.device_index).add(datagram);
  ++(datagram.fragment.data.empty() ? counters_.acks_sent : counters_.datagrams_sent);
}

void UdSender::flush(const Path& path) noexcept {
  device::DatagramTarget target = Paths::target_of(path);
  target.afresh = false;
  // The peer sends its datagrams to the queue pair number from which ours come.
  target.source = receiver_.receive_qpn(path.device_index);
  path.status->bytes += devices_.datagrams(path.device_index).flush(target, false);
}

// The query goes in a datagram, which costs nothing if the peer has ended. An RC queue pair would
// fail in that case.
void UdSender::query_count(Instant now, std::uint32_t delivered) noexcept {
  if (std::exchange(count_at_query_, delivered) != delivered) {
    queries_ = 0;
  } else if (!timers_.is_due(Timer::kCountQuery, now)) {
    return;
  }
  timers_.set(Timer::kCountQuery, now + kFirstQueryRetry * (1 << queries_));
  queries_ = std::min<std::uint8_t>(queries_ + 1, kMostQueryDoublings);
  if (path_ == nullptr) return;
  send_empty(now, *path_, true);
  devices_.expect_traffic(path_->device_index, now + kFirstQueryRetry);
}

Instant UdSender::deadline(Instant now) const noexcept {
  if (path_ == nullptr) return receiver_.ack_deadline();
  const Instant of_stream = !port_was_full_ ? stream_.deadline()
                            : devices_.datagrams(path_->device_index).broken()
                                ? now + kRetryWhenBroken
                                : now + kRetryWhenFull;
  return std::min(receiver_.ack_deadline(), of_stream);
}

}  // namespace roceway::endpoint
