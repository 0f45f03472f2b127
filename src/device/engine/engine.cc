#include "device/engine/engine.h"

#include <algorithm>

#include "wire/icrc.h"

namespace roceway::engine {
namespace {

// Queue pairs 0 and 1 are InfiniBand's own, and the highest number means multicast.
constexpr std::uint32_t kLowestQpn = 2;
constexpr unsigned kArrivalsPerPoll = 16;
// While packets keep arriving, timers wait for a pause, but for no more polls than this.
constexpr unsigned kPollsBeforeTimers = 64;

}  // namespace

Engine::Engine(Socket& socket, KeyTable& keys, const Clock& clock, Random& random,
               Counters& counters, const Options& options)
    : socket_{socket},
      clock_{clock},
      random_{random},
      keys_{keys},
      counters_{counters},
      options_{options},
      transmitter_{socket, slots_, counters},
      port_{socket.port()} {}

Qpn Engine::unused_qpn(std::size_t queue) noexcept {
  const std::uint32_t key = socket_.steering_key();
  for (std::uint64_t draw = random_.next();; draw = mix(draw + 1)) {
    const Qpn qpn{static_cast<std::uint32_t>(kLowestQpn + draw % (kMask24 - kLowestQpn))};
    if (Socket::queue_of(qpn, key) == queue && !connected_.contains(qpn) &&
        !unconnected_.contains(qpn)) {
      return qpn;
    }
  }
}

std::unique_ptr<device::RcQueuePair> Engine::create_rc(std::size_t send_depth) {
  const Qpn qpn = unused_qpn(room_.take());
  const Psn first = options_.first_psn.value_or(Psn{random_.next()});
  auto queue_pair = std::make_unique<RcQueuePair>(*this, counters_, qpn, first, send_depth);
  connected_[qpn] = queue_pair.get();
  return queue_pair;
}

std::unique_ptr<device::UdQueuePair> Engine::create_ud(Qkey qkey) {
  auto queue_pair =
      std::make_unique<UdQueuePair>(*this, keys_, completions_, counters_, unused_qpn(0), qkey);
  unconnected_[queue_pair->qpn()] = queue_pair.get();
  return queue_pair;
}

std::optional<Qpn> Engine::add_queue_for(UdQueuePair& queue_pair) {
  const std::optional<std::size_t> queue = room_.take_whole();
  if (!queue) return std::nullopt;
  return unconnected_.emplace(unused_qpn(*queue), &queue_pair).first->first;
}

void Engine::forget(Qpn qpn) noexcept {
  last_found_ = {};
  connected_.erase(qpn);
  unconnected_.erase(qpn);
}

bool Engine::post_receive(const device::ReceiveRequest& request) noexcept {
  return receives_.post(request, keys_);
}

std::size_t Engine::poll(Instant now, std::span<device::Completion> completions) noexcept {
  now_ = std::max(now_, now);
  Ring<device::Completion>& done = completions_;
  if (done.empty()) {
    // A message goes to the caller the moment that it is here. Its acknowledgement waits until the
    // socket is empty, or for one more message. By then a reply has usually gone, and has carried
    // the acknowledgement.
    const bool overdue = std::exchange(acks_put_off_, false);
    transmit(overdue);
    const bool owed = !active_.empty();
    Arrival arrival;
    unsigned arrivals = 0;
    for (; arrivals < kArrivalsPerPoll && done.empty(); ++arrivals) {
      if (!socket_.receive(bounce_.space(), arrival)) break;
      on_arrival(arrival);
      if (done.empty() || done.front().kind != device::WorkKind::kReceive) transmit(done.empty());
    }
    if (owed && done.empty()) {
      transmit(true);
    } else if (owed) {
      acks_put_off_ = true;
    }
    // An answer that lies unread in the socket is not overdue.
    const bool drained = done.empty() && arrivals < kArrivalsPerPoll;
    if (!timers_.empty() && now_ >= timers_.top().first &&
        (drained || ++polls_while_due_ == kPollsBeforeTimers)) {
      polls_while_due_ = 0;
      run_timers();
    }
  }
  return done.take(completions);
}

void Engine::on_arrival(const Arrival& arrival) noexcept {
  counters_.bytes_received += arrival.data.size();
  // A batch that was not taken apart on its way starts at ID 0.
  if (arrival.data.size() > arrival.segment_size) likely_ip_id_ = 0;
  const Stamp arrived = arrival.waited ? Stamp{read_clock() - *arrival.waited, true} : Stamp{now_};
  Bytes rest = arrival.data;
  do {
    const std::size_t size = std::min(rest.size(), arrival.segment_size);
    wire::Packet packet;
    RcQueuePair* const queue_pair = on_packet(arrival, arrived, rest.first(size), packet);
    rest = rest.subspan(size);
    if (queue_pair == nullptr || rest.size() < size || arrival.marked) continue;
    const std::size_t run = queue_pair->take_run(now_, packet, rest, size, likely_ip_id_);
    counters_.packets_received += run;
    likely_ip_id_ += static_cast<std::uint16_t>(run);
    rest = rest.subspan(run * size);
  } while (!rest.empty());
}

RcQueuePair* Engine::on_packet(const Arrival& arrival, Stamp arrived, Bytes datagram,
                               wire::Packet& packet) noexcept {
  const SocketAddress& source = arrival.source;
  ++counters_.packets_received;
  if (!wire::decode(datagram, packet)) [[unlikely]] {
    ++counters_.dropped_malformed;
    return nullptr;
  }
  if (wire::traits(packet.opcode).operation == wire::Operation::kDatagram) {
    on_datagram(arrival, datagram, packet);
    return nullptr;
  }
  RcQueuePair* const queue_pair = find(packet.destination);
  if (queue_pair == nullptr || !queue_pair->accepts(source)) [[unlikely]] {
    ++counters_.dropped_stray;
    return nullptr;
  }
  if (!intact(queue_pair->icrc_for(source), datagram, queue_pair->extended())) [[unlikely]] {
    ++counters_.dropped_icrc;
    return nullptr;
  }
  // Only a large packet is usually followed by more of its batch.
  if (packet.payload.size() < wire::kMinMtu) likely_ip_id_ = 0;
  if (arrival.marked) [[unlikely]] {
    queue_pair->on_mark(now_, packet);
  }
  queue_pair->on_packet(now_, arrived, packet);
  activate(*queue_pair);
  return queue_pair;
}

void Engine::on_datagram(const Arrival& arrival, Bytes datagram,
                         const wire::Packet& packet) noexcept {
  const SocketAddress& source = arrival.source;
  const auto found = unconnected_.find(packet.destination);
  if (found == unconnected_.end()) {
    ++counters_.dropped_stray;
    return;
  }
  const bool from_nic = options_.serves_nics && source.port >= wire::kLowestFlowPort;
  if (!find_flow(source, from_nic, datagram, packet.psn)) {
    ++counters_.dropped_icrc;
    return;
  }
  // A NIC's source port only spreads flows, and it hears on the one port to which it can send.
  const SocketAddress back{source.ip, from_nic ? wire::kRocePort : source.port};
  found->second->on_packet({datagram_icrc_.flow().destination.ip, back}, packet, arrival.marked);
}

// The ICRC tells which of our addresses a datagram went to, which spares every packet a question to
// the kernel. An engine's datagram has its IP ID as its PSN, so every try checks all 32 bits.
bool Engine::find_flow(const SocketAddress& source, bool from_nic, Bytes datagram,
                       Psn psn) noexcept {
  const auto ip_id = static_cast<std::uint16_t>(psn.value());
  const auto fits = [&] {
    return from_nic ? datagram_icrc_.verify(0, datagram).has_value()
                    : datagram_icrc_.is_right(ip_id, datagram);
  };
  if (datagram_icrc_.flow().source == source && fits()) return true;
  return std::ranges::any_of(socket_.addresses(), [&](const IpAddress& local) {
    if (local.is_v4() != source.ip.is_v4()) return false;
    datagram_icrc_ = wire::Icrc{{source, {local, port_}}};
    return fits();
  });
}

RcQueuePair* Engine::find(Qpn qpn) noexcept {
  if (qpn != last_found_.first) [[unlikely]] {
    const auto found = connected_.find(qpn);
    if (found == connected_.end()) return nullptr;
    last_found_ = *found;
  }
  return last_found_.second;
}

bool Engine::intact(wire::Icrc& icrc, Bytes datagram, bool from_engine) noexcept {
  const auto ip_id = icrc.verify(likely_ip_id_, datagram);
  if (!ip_id || (from_engine && *ip_id >= Socket::kMaxSegments)) return false;
  likely_ip_id_ = static_cast<std::uint16_t>(*ip_id + 1);
  return true;
}

void Engine::run_timers() noexcept {
  while (!timers_.empty() && timers_.top().first <= now_) {
    const auto [due, qpn] = timers_.top();
    timers_.pop();
    if (RcQueuePair* const queue_pair = find(qpn)) queue_pair->on_timer(now_, due);
  }
  transmit(true);
}

void Engine::transmit(bool with_acks) noexcept {
  if (active_.empty() || !socket_.writable()) return;
  List<RcQueuePair, Active> due;
  due.append(active_);
  while (RcQueuePair* const queue_pair = due.pop_front()) queue_pair->transmit(now_, with_acks);
}

void Engine::add_wakeups(Wakeups& wakeups) noexcept {
  const bool writable = socket_.writable();
  socket_.add_wakeups(wakeups);
  if (!completions_.empty() || (!active_.empty() && writable)) wakeups.at_once();
  if (!timers_.empty()) wakeups.at(timers_.top().first);
}

}  // namespace roceway::engine
