#include "test/sim/network.h"

#include <algorithm>

#include "device/engine/rc/room.h"
#include "wire/packet.h"

namespace roceway::sim {
namespace {

using fabric::Presence;

bool is_on_network(const Host& host) noexcept {
  return host.state == Host::State::kRunning || host.state == Host::State::kStopped;
}

class LivenessProbe final : public fabric::LivenessProbe {
 public:
  LivenessProbe(fabric::Question question, Host& asker, const Host* peer,
                std::uint32_t identity) noexcept
      : question_{question}, asker_{asker}, peer_{peer}, identity_{identity} {
    if (asker.out_of_descriptors) presence_ = Presence::kUnasked;
    ++asker.open_inquiries;
  }
  ~LivenessProbe() override { --asker_.open_inquiries; }

  [[nodiscard]] Presence poll() noexcept override {
    if (presence_ == Presence::kAsking || presence_ == Presence::kStopped) presence_ = answer();
    return presence_;
  }

 private:
  [[nodiscard]] Presence answer() const noexcept {
    if (peer_ == nullptr || peer_->state == Host::State::kCutOff || !is_on_network(asker_)) {
      return Presence::kUnreachable;
    }
    const bool dead = peer_->state == Host::State::kDead;
    if (question_ == fabric::Question::kUdpPort) {
      return dead && peer_->sends_icmp ? Presence::kGone : Presence::kAsking;
    }
    if (peer_->tcp == Host::Tcp::kDropped) return Presence::kAsking;
    if (peer_->tcp == Host::Tcp::kRejected || dead) return Presence::kRefused;
    if (question_ == fabric::Question::kListener) return Presence::kListening;
    if (peer_->accept_queue_full) return presence_;
    if (peer_->state == Host::State::kStopped) return Presence::kStopped;
    return peer_->identities.contains(identity_) ? Presence::kRunning : Presence::kGone;
  }

  fabric::Question question_;
  Host& asker_;
  const Host* peer_;
  std::uint32_t identity_;
  Presence presence_ = Presence::kAsking;
};

}  // namespace

class Network::LivenessProber final : public fabric::LivenessProber {
 public:
  LivenessProber(Network& network, Host& host, std::uint32_t identity)
      : network_{network}, host_{host}, identity_{identity} {
    host.identities.insert(identity);
  }
  ~LivenessProber() override { host_.identities.erase(identity_); }
  void serve() noexcept override {}
  [[nodiscard]] std::unique_ptr<fabric::LivenessProbe> ask(fabric::Question question,
                                                           const device::Path& path,
                                                           std::uint32_t identity) override {
    return std::make_unique<LivenessProbe>(question, host_, network_.find_host(path.remote.ip),
                                           identity);
  }
  void add_wakeups(Wakeups& /*wakeups*/) noexcept override {}

 private:
  Network& network_;
  Host& host_;
  std::uint32_t identity_;
};

// A simulated socket. Its buffer overflows as the kernel's does.
class Network::Socket final : public engine::Socket {
 public:
  Socket(Network& network, Host& host, std::uint16_t port, Counters& counters)
      : network_{network}, host_{host}, port_{port}, counters_{counters} {
    for (const fabric::Rail& rail : host.rails()) addresses_.push_back(rail.address);
    network_.sockets_[{&host_, port_}] = this;
  }
  ~Socket() override { network_.sockets_.erase({&host_, port_}); }

  [[nodiscard]] std::uint16_t port() const noexcept override { return port_; }
  // All sockets of a host share the ports of their further flows.
  [[nodiscard]] std::uint16_t source_port(std::uint8_t flow) noexcept override {
    return flow == 0 ? port_ : static_cast<std::uint16_t>(25'815 - flow);
  }
  [[nodiscard]] std::span<const IpAddress> addresses() const noexcept override {
    return addresses_;
  }
  void add_address(const IpAddress& address) override { addresses_.push_back(address); }
  [[nodiscard]] std::size_t capacity() const noexcept override {
    return network_.options.socket_capacity;
  }
  [[nodiscard]] bool can_segment() const noexcept override { return network_.options.segmentation; }
  [[nodiscard]] bool writable() noexcept override { return network_.now_ >= writable_at(); }

  [[nodiscard]] std::uint32_t steering_key() const noexcept override { return 0x9e37'79b9; }
  [[nodiscard]] bool open_queues(std::size_t count) noexcept override {
    if (count > network_.options.most_queues) return false;
    host_.queues = std::max(host_.queues, count);
    return true;
  }

  [[nodiscard]] bool send(const device::Path& path, Bytes data, std::size_t segment_size,
                          std::size_t /*queue*/) noexcept override {
    ++host_.sends;
    for (Bytes rest = data; !rest.empty() && is_on_network(host_);) {
      const Bytes packet =
          segment_size == 0 ? rest : rest.first(std::min(segment_size, rest.size()));
      network_.send(host_, {{path.local, source_port(path.flow)},
                            path.remote,
                            {packet.begin(), packet.end()},
                            lending_ ? Loan{packet, mark_of(data), *mark_of(data)} : Loan{}});
      rest = rest.subspan(packet.size());
    }
    return true;
  }
  [[nodiscard]] bool lend(const device::Path& path, Bytes data, std::size_t segment_size,
                          std::size_t queue) noexcept override {
    lending_ = network_.options.lending;
    if (lending_ && *mark_of(data) == 0) *mark_of(data) = ++last_mark_;
    const bool sent = lending_ && send(path, data, segment_size, queue);
    lending_ = false;
    return sent;
  }
  [[nodiscard]] bool receive(MutableBytes space, engine::Arrival& arrival) noexcept override {
    if (queue_.empty()) return false;
    const Frame& frame = queue_.front();
    const Loan& loan = frame.loan;
    const Bytes data =
        loan.mark != nullptr && *loan.mark == loan.marked ? loan.pages : Bytes{frame.data};
    copy_bytes(space.data(), data);
    arrival = {frame.source, space.first(data.size()), data.size(), frame.marked,
               network_.now_ - frame.arrived};
    queued_for(frame) -= charge(frame);
    queue_.pop_front();
    return true;
  }
  void add_wakeups(Wakeups& wakeups) noexcept override {
    if (!queue_.empty()) wakeups.at_once();
    if (!writable()) wakeups.at(writable_at());
  }

  void take(Frame frame) {
    std::size_t& queued = queued_for(frame);
    if (queued + charge(frame) > capacity()) return ++counters_.socket_overflows;
    queued += charge(frame);
    frame.arrived = network_.now_;
    queue_.push_back(std::move(frame));
  }

 private:
  // The last word of a batch's slot, which no batch reaches on the MTUs that the tests lend with.
  [[nodiscard]] static std::uint64_t* mark_of(Bytes batch) noexcept {
    return reinterpret_cast<std::uint64_t*>(address_of(batch.data()) + kMaxArrival) - 1;
  }
  [[nodiscard]] Instant writable_at() const noexcept { return host_.uplink.empty_at - 10us; }
  [[nodiscard]] std::size_t& queued_for(const Frame& frame) noexcept {
    const Qpn qpn{static_cast<std::uint32_t>(Reader{frame.data}.big_endian<8>() & kMask24)};
    return queued_[queue_of(qpn, steering_key())];
  }
  static std::size_t charge(const Frame& frame) noexcept {
    return engine::charge(frame.data.size() - std::min(frame.data.size(), wire::kMaxHeaderSize));
  }

  Network& network_;
  Host& host_;
  std::uint16_t port_;
  Counters& counters_;
  std::vector<IpAddress> addresses_;
  std::deque<Frame> queue_;
  std::array<std::size_t, 1 << kQueueBits> queued_{};  // In each queue.
  bool lending_ = false;
  std::uint64_t last_mark_ = 0;
};

Host::Host(Network& network, unsigned number)
    : network_{network}, name_{'h' + std::to_string(number)} {
  const std::string high = std::to_string(number / 250);
  const std::string low = std::to_string(number % 250);
  const bool v6 = network.options.ipv6;
  own_rails.push_back(
      {"e0", *IpAddress::parse(v6 ? "fd77::" + high + ':' + low : "10.77." + high + '.' + low),
       v6 ? 64U : 16U, network.options.mtu});
}

Instant Host::now() const noexcept { return network_.now(); }

std::uint64_t Host::next() noexcept {
  if (next_random.empty()) return network_.generator()();
  const std::uint64_t value = next_random.front();
  next_random.pop_front();
  return value;
}

std::optional<IpAddress> Host::source_for(const IpAddress& remote) const {
  for (const fabric::Rail& rail : own_rails) {
    if (remote.within(rail.address, rail.prefix)) return rail.address;
  }
  return has_default_route ? std::optional{ip()} : std::nullopt;
}

fabric::Port Host::open_port(std::uint32_t identity, Counters& port_counters) {
  return {network_.open_socket(*this, next_port_++, port_counters),
          std::make_unique<Network::LivenessProber>(network_, *this, identity)};
}

std::unique_ptr<engine::Socket> Host::open_socket(std::uint16_t port) {
  return network_.open_socket(*this, port, counters);
}

std::unique_ptr<engine::Socket> Network::open_socket(Host& host, std::uint16_t port,
                                                     Counters& counters) {
  return std::make_unique<Socket>(*this, host, port, counters);
}

Host* Network::find_host(const IpAddress& address) noexcept {
  for (Host& host : hosts_) {
    if (host.find_rail(address) != nullptr) return &host;
  }
  return nullptr;
}

bool Network::chance(double probability) noexcept {
  return probability > 0 && std::uniform_real_distribution{}(generator_) < probability;
}

std::optional<Instant> Network::pass(Queue& queue, Instant time, Frame& frame) noexcept {
  if (queue.rate == 0) return time;
  const auto size = static_cast<double>(frame.data.size() + 64);
  const double length = queue.length(time);
  if (length + size > static_cast<double>(queue.limit)) {
    ++queue.drops;
    return std::nullopt;
  }
  frame.marked |= chance((length - static_cast<double>(queue.marks_from)) /
                         static_cast<double>(queue.marks_all - queue.marks_from + 1));
  const Duration takes{static_cast<Duration::rep>(size * 1e9 / queue.rate)};
  return queue.empty_at = std::max(queue.empty_at, time) + takes;
}

Spine& Network::spine_of(const Frame& frame) noexcept {
  std::uint64_t hash = mix(options.seed);
  for (const SocketAddress& end : {frame.source, frame.destination}) {
    hash = mix(hash + (Reader{end.ip.gid().last(4)}.big_endian<4>() * std::uint64_t{65'536}) +
               end.port);
  }
  return spines[hash % spines.size()];
}

std::optional<Instant> Network::cross_spine(Instant time, Frame& frame) noexcept {
  Spine& spine = spine_of(frame);
  if (spine.silent) return std::nullopt;
  spine.bytes += frame.data.size();
  return pass(spine.queue, time, frame);
}

void Network::send(Host& from, Frame frame) {
  const Faults& faults = options.faults;
  if ((filter && !filter(frame)) || chance(faults.loss)) return;
  if (chance(faults.corruption)) {
    frame.data[generator_() % frame.data.size()] ^= std::byte{1} << (generator_() % 8);
  }
  auto sent = pass(from.uplink, now_, frame);
  if (sent && !spines.empty()) sent = cross_spine(*sent, frame);
  if (!sent) return;
  const auto late = [&] {
    return *sent + options.latency * static_cast<int>(2 + generator_() % 20);
  };
  if (chance(faults.duplication)) wire_.emplace(late(), frame);
  wire_.emplace(chance(faults.reordering) ? late() : *sent + options.latency, std::move(frame));
}

void Network::deliver_due() {
  while (!wire_.empty() && wire_.begin()->first <= now_) {
    Frame frame = std::move(wire_.extract(wire_.begin()).mapped());
    Host* const host = find_host(frame.destination.ip);
    if (host == nullptr) continue;
    if (host->downlink.rate == 0) {
      deliver(*host, std::move(frame));
    } else if (const auto time = pass(host->downlink, now_, frame)) {
      downlinks_.emplace(*time, std::pair{host, std::move(frame)});
    }
  }
  while (!downlinks_.empty() && downlinks_.begin()->first <= now_) {
    auto [host, frame] = std::move(downlinks_.extract(downlinks_.begin()).mapped());
    deliver(*host, std::move(frame));
  }
}

void Network::deliver(const Host& host, Frame frame) {
  const auto socket = sockets_.find({&host, frame.destination.port});
  if (socket != sockets_.end() && is_on_network(host)) socket->second->take(std::move(frame));
}

Instant Network::next_event() {
  Wakeups wakeups;
  if (!wire_.empty()) wakeups.at(wire_.begin()->first);
  if (!downlinks_.empty()) wakeups.at(downlinks_.begin()->first);
  for (Host& host : hosts_) {
    if (!host.step || host.state == Host::State::kStopped || host.state == Host::State::kDead) {
      continue;
    }
    host.add_wakeups ? host.add_wakeups(wakeups) : wakeups.at(now_ + 50us);
  }
  return wakeups.deadline;
}

bool Network::run_until(const std::function<bool()>& done, Duration limit) {
  constexpr Duration kStep = 200ns;  // So that a stack that spins still reaches the limit.
  const Instant end = now_ + limit;
  while (!done()) {
    if (now_ >= end) return false;
    deliver_due();
    bool busy = false;
    for (Host& host : hosts_) {
      const bool runs = host.state == Host::State::kRunning || host.state == Host::State::kCutOff;
      if (runs && host.step && host.step()) busy = true;
    }
    now_ = std::max(now_ + kStep, busy || done() ? now_ : std::min(end, next_event()));
  }
  return true;
}

}  // namespace roceway::sim
