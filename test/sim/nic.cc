#include "test/sim/nic.h"

#include <algorithm>
#include <list>

#include "device/engine/engine.h"

namespace roceway::sim {
namespace {

constexpr std::uint16_t kFirstEnginePort = 24'791;

std::uint16_t roce_port_of(unsigned process) noexcept {
  return static_cast<std::uint16_t>(wire::kRocePort + process);
}

device::Path to_roce_port(device::Path path) noexcept {
  path.remote.port = roce_port_of(process_of_port(path.remote.port));
  return path;
}

class NicRcQueuePair final : public device::RcQueuePair {
 public:
  // A NIC chooses each queue pair's flow by itself, from more than an engine has.
  NicRcQueuePair(std::unique_ptr<device::RcQueuePair> inner, engine::Socket& socket, Random& random,
                 device::Domain& domain)
      : inner_{std::move(inner)},
        domain_{domain},
        flow_{static_cast<std::uint8_t>(random.next())},
        source_port_{socket.source_port(flow_)} {}
  ~NicRcQueuePair() override {
    inner_.reset();
    for (const Gathered& message : gathered_) domain_.deregister(message.region);
  }

  [[nodiscard]] device::QueuePairInfo info() const noexcept override {
    device::QueuePairInfo info = inner_->info();
    info.source_port = source_port_;
    return info;
  }
  void connect(const device::RcParameters& parameters) override {
    device::RcParameters own = parameters;
    own.path = to_roce_port(own.path);
    own.path.flow = flow_;
    inner_->connect(own);
  }
  [[nodiscard]] std::size_t post_send(
      std::span<const device::SendRequest> requests) noexcept override {
    return inner_->post_send(requests);
  }
  [[nodiscard]] bool post_message(MutableBytes message, device::Lkey lkey) noexcept override {
    return inner_->post_message(message, lkey);
  }
  [[nodiscard]] bool post_gathered(Bytes head, device::Lkey /*head_key*/, Bytes tail,
                                   device::Lkey /*tail_key*/) noexcept override {
    Gathered& message = gathered_.emplace_back();
    message.bytes.assign(head.begin(), head.end());
    message.bytes.insert(message.bytes.end(), tail.begin(), tail.end());
    message.region =
        domain_.register_memory(message.bytes, device::Access::kNone).value_or(device::Region{});
    const bool taken = inner_->post_message(message.bytes, message.region.lkey);
    inner_->request_ack();
    return taken;
  }
  void request_ack() noexcept override { inner_->request_ack(); }
  void abort() noexcept override { inner_->abort(); }

 private:
  struct Gathered {
    std::vector<std::byte> bytes;
    device::Region region;
  };

  std::unique_ptr<device::RcQueuePair> inner_;
  device::Domain& domain_;
  std::list<Gathered> gathered_;
  std::uint8_t flow_;
  std::uint16_t source_port_;
};

class NicUdQueuePair final : public device::UdQueuePair {
 public:
  explicit NicUdQueuePair(std::unique_ptr<device::UdQueuePair> inner) : inner_{std::move(inner)} {}

  [[nodiscard]] Qpn qpn() const noexcept override { return inner_->qpn(); }
  [[nodiscard]] bool post_receive(const device::ReceiveRequest& request) noexcept override {
    return inner_->post_receive(request);
  }
  [[nodiscard]] std::size_t post_send(
      const device::DatagramTarget& target,
      std::span<const device::SendRequest> requests) noexcept override {
    device::DatagramTarget own = target;
    own.path = to_roce_port(own.path);
    return inner_->post_send(own, requests);
  }

 private:
  std::unique_ptr<device::UdQueuePair> inner_;
};

class NicDevice final : public device::Device {
 public:
  NicDevice(Host& host, engine::KeyTable& keys, unsigned process)
      : host_{host},
        socket_{host.open_socket(roce_port_of(process))},
        engine_{*socket_, keys, host, numbers_, host.counters} {}

  [[nodiscard]] device::Capabilities capabilities() const noexcept override {
    device::Capabilities can = engine_.capabilities();
    can.gathers = true;
    return can;
  }
  [[nodiscard]] device::Domain& domain() noexcept override { return engine_.domain(); }
  [[nodiscard]] std::uint16_t port() const noexcept override { return wire::kRocePort; }
  [[nodiscard]] std::unique_ptr<device::RcQueuePair> create_rc(std::size_t send_depth) override {
    numbers_.value = 0;
    // So that a late packet for the number's last owner is not taken for a new one.
    engine_.set_first_psn(Psn{static_cast<std::uint32_t>(host_.random().next())});
    return std::make_unique<NicRcQueuePair>(engine_.create_rc(send_depth), *socket_, host_.random(),
                                            domain());
  }
  [[nodiscard]] std::unique_ptr<device::UdQueuePair> create_ud(Qkey qkey) override {
    numbers_.value = 0;
    return std::make_unique<NicUdQueuePair>(engine_.create_ud(qkey));
  }
  [[nodiscard]] bool post_receive(const device::ReceiveRequest& request) noexcept override {
    return engine_.post_receive(request);
  }
  [[nodiscard]] std::size_t poll(Instant now,
                                 std::span<device::Completion> completions) noexcept override {
    const std::size_t count = engine_.poll(std::max(now, host_.now()), completions);
    if (host_.nic_filter) std::ranges::for_each(completions.first(count), host_.nic_filter);
    return count;
  }
  void add_wakeups(Wakeups& wakeups) noexcept override { engine_.add_wakeups(wakeups); }

 private:
  // The engine draws from this counter until it finds a queue pair number that is free.
  struct Counting final : Random {
    [[nodiscard]] std::uint64_t next() noexcept override { return value++; }
    std::uint64_t value = 0;
  };

  Host& host_;
  Counting numbers_;
  std::unique_ptr<engine::Socket> socket_;
  engine::Engine engine_;
};

class Nic final : public device::Nic {
 public:
  explicit Nic(Host& host) : host_{host}, keys_{host.random()} {}

  [[nodiscard]] std::optional<device::Region> register_memory(
      MutableBytes memory, device::Access access) noexcept override {
    return keys_.register_memory(memory, access);
  }
  void deregister(const device::Region& region) noexcept override { keys_.deregister(region); }
  [[nodiscard]] device::Capabilities capabilities() const noexcept override {
    return {.max_message = engine::kMaxMessage, .atomics = true, .datagrams = true};
  }
  [[nodiscard]] std::unique_ptr<device::Device> create_device() override {
    return std::make_unique<NicDevice>(host_, keys_, devices_++);
  }
  [[nodiscard]] std::string describe(const IpAddress& /*address*/,
                                     device::RoceVersion /*version*/) const override {
    return "sim0";
  }

 private:
  Host& host_;
  engine::KeyTable keys_;
  unsigned devices_ = 0;
};

}  // namespace

unsigned process_of_port(std::uint16_t port) noexcept {
  return port - (port >= kFirstEnginePort ? kFirstEnginePort : wire::kRocePort);
}

Host& add_nic(Host& host) {
  host.own_nics.push_back({std::make_unique<Nic>(host), nullptr, {}});
  for (fabric::Rail& rail : host.own_rails) {
    rail.nic = 1;
    rail.versions.v2 = true;
  }
  return host;
}

}  // namespace roceway::sim
