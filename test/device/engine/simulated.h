// Engines on the simulated network.
#pragma once

#include <gtest/gtest.h>

#include "device/engine/engine.h"
#include "test/device/station.h"
#include "test/sim/network.h"

namespace roceway::test {

// A simulated socket that can be made to misbehave as a real one may.
class FickleSocket final : public engine::Socket {
 public:
  explicit FickleSocket(engine::Socket& inner) noexcept : inner_{inner} {}

  [[nodiscard]] std::uint16_t port() const noexcept override { return inner_.port(); }
  [[nodiscard]] std::span<const IpAddress> addresses() const noexcept override {
    return inner_.addresses();
  }
  [[nodiscard]] std::size_t capacity() const noexcept override { return inner_.capacity(); }
  [[nodiscard]] std::uint32_t steering_key() const noexcept override {
    return inner_.steering_key();
  }
  [[nodiscard]] bool open_queues(std::size_t count) noexcept override {
    return inner_.open_queues(count);
  }
  [[nodiscard]] bool can_segment() const noexcept override { return inner_.can_segment(); }
  [[nodiscard]] bool send(const device::Path& path, Bytes data, std::size_t segment_size,
                          std::size_t queue) noexcept override {
    return (segment_size == 0 || takes_batches) && inner_.send(path, data, segment_size, queue);
  }
  [[nodiscard]] bool lend(const device::Path& path, Bytes data, std::size_t segment_size,
                          std::size_t queue) noexcept override {
    return takes_batches && inner_.lend(path, data, segment_size, queue);
  }
  [[nodiscard]] bool writable() noexcept override { return !blocked && inner_.writable(); }
  [[nodiscard]] bool receive(MutableBytes space, engine::Arrival& arrival) noexcept override {
    return inner_.receive(space, arrival);
  }
  void add_wakeups(Wakeups& wakeups) noexcept override { inner_.add_wakeups(wakeups); }

  bool takes_batches = true;
  bool blocked = false;

 private:
  engine::Socket& inner_;
};

// A host with one engine. It is polled only when the engine has asked to be, so that a missing
// wake-up is a hang.
struct SimulatedNode {
  explicit SimulatedNode(sim::Network& network, const engine::Options& options = {})
      : host{network.add_host()},
        counters{host.counters},
        port{host.open_port(0, counters)},
        socket{*port.socket},
        keys{host.random()},
        engine{socket, keys, host, host.random(), counters, options},
        station{engine, host.ip(), network.options.mtu} {
    host.step = [this] { return is_due() && station.poll(host.now()); };
    host.add_wakeups = [this](Wakeups& wakeups) { engine.add_wakeups(wakeups); };
  }

  [[nodiscard]] bool is_due() {
    Wakeups wakeups;
    engine.add_wakeups(wakeups);
    return wakeups.deadline <= host.now();
  }

  sim::Host& host;
  Counters& counters;
  fabric::Port port;
  FickleSocket socket;
  engine::KeyTable keys;
  engine::Engine engine;
  Station station;
};

struct SimulatedPair {
  explicit SimulatedPair(const sim::NetworkOptions& options = {}) : network{options} {}
  SimulatedPair(const SimulatedPair&) = delete;
  SimulatedPair& operator=(const SimulatedPair&) = delete;
  // A queue pair sends its last acknowledgement as it dies, when what the filter uses is gone.
  ~SimulatedPair() { network.filter = nullptr; }

  // Runs until there are `count` completions or more.
  [[nodiscard]] bool await(const std::vector<device::Completion>& completions, std::size_t count,
                           Duration limit = 10s) {
    return network.run_until([&] { return completions.size() >= count; }, limit);
  }

  sim::Network network;
  SimulatedNode node_a{network};
  SimulatedNode node_b{network};
  Station& a = node_a.station;
  Station& b = node_b.station;
};

// The packet's payload is borrowed from `frame`.
inline wire::Packet packet_of(const sim::Frame& frame) {
  wire::Packet packet;
  EXPECT_TRUE(wire::decode(frame.data, packet));
  return packet;
}

}  // namespace roceway::test
