#include "check/endpoint.h"

#include <sched.h>

#include <algorithm>

#include "base/error.h"
#include "base/os/bound_socket.h"
#include "device/engine/engine.h"
#include "device/engine/udp/udp_socket.h"

namespace roceway::check {
namespace {

// The endpoint spins for longer than a round trip, so that the latency includes no wake-up.
constexpr Duration kSpinTime = 100us;
// Bounds a sleep whose wakeups have no deadline.
constexpr Duration kLongestSleep = 1s;
// While the devices are busy, the probe sockets are polled only once in so many passes.
constexpr unsigned kPassesPerSocketPoll = 64;

}  // namespace

Endpoint::Endpoint(const fabric::Survey& survey, const Settings& settings)
    : survey_{survey}, settings_{settings} {
  const PortRange range = settings.ports;
  const unsigned count = range.last - range.first + 1U;
  auto port = static_cast<std::uint16_t>(range.first + random_.next() % count);
  for (unsigned i = 0; !try_ports(port, port_after(port)); ++i, port = port_after(port)) {
    if (i < count) continue;
    throw Error{"the check needs three free ports from " + std::to_string(range.first) + " to " +
                std::to_string(range.last) +
                ", two of them in a row; give ROCEWAY_PORTS a wider range"};
  }
  for (RailPorts& ports : rails_) ports.answer_socket.set_traffic_class(traffic_class());
  list_sockets();
  add_provider(std::make_unique<engine::Engine>(*engine_socket_, keys_, clock_, random_, counters_,
                                                engine::Options{settings.congestion_control}));
  for (const fabric::OpenNic& open : survey.nics()) add_provider(open.nic->create_device());
}

Endpoint::~Endpoint() {
  accepted_.reset();
  for (Provider& provider : providers_) provider.device->domain().deregister(provider.scratch);
}

std::uint16_t Endpoint::port_after(std::uint16_t port) const noexcept {
  return port == settings_.ports.last ? settings_.ports.first
                                      : static_cast<std::uint16_t>(port + 1);
}

std::span<ProbeSocket> Endpoint::open_flow_sockets(std::size_t rail) {
  const fabric::Rail& own = survey_.rails()[rail];
  flow_sockets_.clear();
  for (std::uint16_t port = port_after(answer_port_);
       port != answer_port_ && flow_sockets_.size() < Probe::kFlows; port = port_after(port)) {
    auto flow_socket = ProbeSocket::open(own.address, port);
    if (!flow_socket) continue;
    if (own.shares_subnet) flow_socket->leave_by(own.index);
    flow_socket->set_traffic_class(traffic_class());
    flow_sockets_.push_back(*std::move(flow_socket));
  }
  list_sockets();
  return flow_sockets_;
}

void Endpoint::list_sockets() {
  sockets_ = {};
  for (const RailPorts& ports : rails_) sockets_.when_readable(ports.answer_socket.descriptor());
  for (const ProbeSocket& flow_socket : flow_sockets_)
    sockets_.when_readable(flow_socket.descriptor());
}

bool Endpoint::try_ports(std::uint16_t answer, std::uint16_t engine) {
  rails_.clear();
  engine_socket_.reset();
  engine::UdpSocket::Options options;
  for (const fabric::Rail& rail : survey_.rails()) {
    auto answer_socket = ProbeSocket::open(rail.address, answer);
    Descriptor listener = bind_socket(SOCK_STREAM, {&rail.address, 1}, answer);
    if (!answer_socket || !listener) return false;
    if (rail.shares_subnet) answer_socket->leave_by(rail.index);
    rails_.push_back({*std::move(answer_socket), std::move(listener)});
    options.addresses.push_back(rail.address);
  }
  options.port = engine;
  options.buffer_size = settings_.socket_buffer;
  options.offload = settings_.offload;
  options.traffic_class = traffic_class();
  engine_socket_ = engine::UdpSocket::open(options, counters_);
  answer_port_ = answer;
  return engine_socket_ != nullptr && !open_flow_sockets(0).empty();
}

void Endpoint::add_provider(std::unique_ptr<device::Device> device) {
  using device::Access;
  const auto region = device->domain().register_memory(
      scratch_, Access::kLocalWrite | Access::kRemoteWrite | Access::kRemoteRead);
  if (!region) throw Error{"a NIC cannot register 256 KiB; see ulimit -l"};
  auto sink = std::make_unique<MessageSink>(*device);
  providers_.push_back({std::move(device), *region, std::move(sink)});
}

void Endpoint::fill_in(HostInfo& info) const noexcept {
  info.token = token_;
  info.answer_port = answer_port_;
  info.engine_port = engine_socket_->port();
}

void Endpoint::serve(const Wakeups& wakeups) {
  const bool moved = poll_devices();
  const bool look = !devices_are_busy_ || ++passes_ % kPassesPerSocketPoll == 0;
  const bool probed = look && poll_sockets();
  devices_are_busy_ |= moved;
  if (moved || probed) last_event_ = now();
  if (now() - last_event_ < kSpinTime) {
    // Containers and test hosts may share a processor with the peer that is to answer.
    if (!moved && !probed) sched_yield();
    return;
  }

  devices_are_busy_ = false;
  Wakeups all = wakeups;
  for (const pollfd& socket : sockets_.descriptors) all.descriptors.push_back(socket);
  for (Provider& provider : providers_) provider.device->add_wakeups(all);
  wait_for(std::move(all));
}

bool Endpoint::poll_devices() {
  const std::uint64_t packets = counters_.packets_received.value();
  bool moved = false;
  std::array<device::Completion, 8> batch;
  for (Provider& provider : providers_) {
    for (const auto& completion : std::span{batch}.first(provider.device->poll(now(), batch))) {
      moved = true;
      const bool is_receive = completion.kind >= device::WorkKind::kReceive &&
                              completion.kind < device::WorkKind::kFailure;
      if (is_receive) {
        provider.sink->on_receive(completion);
      } else {
        completions_.push_back(completion);
      }
    }
  }
  return moved || counters_.packets_received.value() != packets;
}

bool Endpoint::poll_sockets() {
  if (poll(sockets_.descriptors.data(), sockets_.descriptors.size(), 0) <= 0) return false;
  for (std::size_t rail = 0; rail < rails_.size(); ++rail) {
    while (const auto arrival = rails_[rail].answer_socket.receive()) answer(rail, *arrival);
  }
  for (std::size_t flow = 0; flow < flow_sockets_.size(); ++flow) {
    if (sockets_.descriptors[rails_.size() + flow].revents == 0) continue;
    while (const auto arrival = flow_sockets_[flow].receive()) {
      if (arrival->probe.kind == Probe::Kind::kAnswer) answers_.push_back(arrival->probe);
    }
  }
  return true;
}

void Endpoint::answer(std::size_t rail, const ProbeSocket::Arrival& arrival) {
  const Probe& probe = arrival.probe;
  if (probe.token != token_ || probe.kind == Probe::Kind::kAnswer) return;
  if (std::ranges::count(heard_, arrival.source.ip) == 0) heard_.push_back(arrival.source.ip);
  std::optional<Probe> reply;
  if (probe.kind == Probe::Kind::kConnect) {
    if (acceptance_.batch != probe.batch) accept(rail, arrival);
    acceptance_.number = probe.number;
    reply = acceptance_;
  } else if (probe.kind == Probe::Kind::kMessageCount) {
    reply = count_messages(probe);
  } else {
    reply = counter_.on_probe(probe, arrival.traffic_class);
  }
  if (reply) rails_[rail].answer_socket.send(*reply, arrival.source);
}

std::optional<Probe> Endpoint::count_messages(Probe probe) {
  if (probe.batch != acceptance_.batch || sink_ == nullptr) return std::nullopt;
  sink_->expect_datagrams_from(probe.queue_pair.qpn);
  probe.kind = Probe::Kind::kAnswer;
  probe.queue_pair.qpn = sink_->datagrams() != nullptr ? sink_->datagrams()->qpn() : Qpn{};
  probe.count = sink_->sends();
  probe.address = sink_->largest_datagram();
  return probe;
}

void Endpoint::accept(std::size_t rail, const ProbeSocket::Arrival& arrival) {
  const Probe& request = arrival.probe;
  acceptance_ = {.kind = Probe::Kind::kAnswer, .token = token_, .batch = request.batch};
  accepted_.reset();
  try {
    Provider& own = provider(rail, request.engine_port == 0);
    sink_ = own.sink.get();
    sink_->start();
    accepted_ = own.device->create_rc(kSendDepth);
    accepted_->connect(connection_to(rail, arrival.source.ip, request));
    acceptance_.queue_pair = accepted_->info();
    acceptance_.mtu = request.mtu;
    acceptance_.rkey = own.scratch.rkey;
    acceptance_.address = address_of(scratch_.data());
  } catch (const Error& error) {
    Log{LogLevel::kError}.error(host_name() + ": " + error.what());
  }
}

device::RcParameters Endpoint::connection_to(std::size_t rail, const IpAddress& remote,
                                             const Probe& probe) const noexcept {
  const fabric::Rail& own = survey_.rails()[rail];
  device::RcParameters parameters;
  parameters.path = {own.address,
                     {remote, probe.engine_port != 0 ? probe.engine_port : wire::kRocePort},
                     own.interface_towards(remote)};
  parameters.mtu = probe.mtu;
  parameters.remote = probe.queue_pair;
  parameters.timeout = kPeerTimeout;
  parameters.version = probe.roce_v1 ? device::RoceVersion::kV1 : device::RoceVersion::kV2;
  parameters.credit = probe.engine_port == 0;
  return parameters;
}

void wait_for(Wakeups wakeups) noexcept {
  const Instant now = std::chrono::steady_clock::now();
  const Duration left = std::clamp(wakeups.deadline, now, now + kLongestSleep) - now;
  const timespec limit = to_timespec(left);
  ppoll(wakeups.descriptors.data(), wakeups.descriptors.size(), &limit, nullptr);
}

}  // namespace roceway::check
