// A seeded network on virtual time, over which the real stack runs from the engine up.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/settings/settings.h"
#include "endpoint/environment.h"
#include "fabric/host.h"

namespace roceway::sim {

// Each is the chance for one packet.
struct Faults {
  double loss = 0;
  double duplication = 0;
  double reordering = 0;  // The packet is late by up to twenty latencies.
  double corruption = 0;  // One of its bits is flipped.
};

struct NetworkOptions {
  std::uint64_t seed = 1;
  Faults faults{};
  Duration latency = 5us;
  std::uint32_t mtu = 1024;  // RoCE's.
  std::size_t socket_capacity = std::size_t{8} << 20;
  std::size_t most_queues = 256;
  bool ipv6 = false;
  bool segmentation = true;
  bool lending = false;  // Senders must then outlive their packets.
};

// The sender's own pages, which take the place of a frame's data when that is read. If the sender
// has replaced them, which clears a mark in them, a kernel would still have the old ones.
struct Loan {
  Bytes pages{};
  const std::uint64_t* mark = nullptr;
  std::uint64_t marked = 0;
};

struct Frame {
  SocketAddress source;
  SocketAddress destination;
  std::vector<std::byte> data;
  Loan loan{};
  bool marked = false;  // A switch has marked the frame with ECN.
  Instant arrived{};
};

// A link's rate, and the queue before it. Sizes count 64 bytes of headers for each frame.
struct Queue {
  double rate = 0;  // Bytes a second. With 0, frames take no time.
  std::size_t limit = SIZE_MAX;
  // A frame is marked with a chance that rises from 0 to 1 between these lengths.
  std::size_t marks_from = SIZE_MAX;
  std::size_t marks_all = SIZE_MAX;

  Instant empty_at{};
  std::uint64_t drops = 0;

  [[nodiscard]] double length(Instant now) const noexcept {
    return rate * std::chrono::duration<double>{std::max(empty_at - now, 0ns)}.count();
  }
};

// Equal routes between all hosts. Each frame takes the one that a hash of its addresses and ports
// gives, so the two directions of a flow may differ.
struct Spine {
  bool silent = false;
  Queue queue{};  // For both directions.
  std::uint64_t bytes = 0;
};

class Network;

// A machine with one process on it, and all that a stack needs to run there.
class Host final : public fabric::Host, private Random {
 public:
  // What the host's prober is found to be.
  enum class State : std::uint8_t { kRunning, kStopped, kDead, kCutOff };
  // What the host's firewall does with TCP.
  enum class Tcp : std::uint8_t { kPasses, kRejected, kDropped };

  class Lines final : public Log {
   public:
    Lines() : Log{LogLevel::kWarning} {}
    std::vector<std::string> lines;

   private:
    void write(const std::string& line) override { lines.push_back(line); }
  };

  Host(Network& network, unsigned number);

  [[nodiscard]] Instant now() const noexcept override;
  [[nodiscard]] const std::string& name() const noexcept override { return name_; }
  [[nodiscard]] Random& random() noexcept override { return *this; }
  [[nodiscard]] std::span<const fabric::Rail> rails() const noexcept override { return own_rails; }
  [[nodiscard]] unsigned follow_links() noexcept override { return link_changes; }
  [[nodiscard]] std::optional<IpAddress> source_for(const IpAddress& remote) const override;
  [[nodiscard]] fabric::Port open_port(std::uint32_t identity, Counters& counters) override;

  [[nodiscard]] std::span<const fabric::OpenNic> nics() const noexcept override { return own_nics; }
  [[nodiscard]] std::unique_ptr<engine::Socket> open_socket(std::uint16_t port);

  [[nodiscard]] const IpAddress& ip() const noexcept { return own_rails.front().address; }
  [[nodiscard]] endpoint::Environment environment() noexcept {
    return {settings, counters, log, *this};
  }

  Settings settings;
  Counters counters;
  Lines log;
  std::vector<fabric::Rail> own_rails;  // At first one, e0, on the subnet that all hosts share.
  unsigned link_changes = 0;  // To be raised with a later rail, for which room must be reserved.
  std::vector<fabric::OpenNic> own_nics;
  // A host that is dead or cut off loses all of its packets. One that is stopped or dead is not
  // stepped.
  State state = State::kRunning;
  Tcp tcp = Tcp::kPasses;
  bool has_default_route = false;  // From e0.
  bool sends_icmp = true;
  bool accept_queue_full = false;
  bool out_of_descriptors = false;
  std::set<std::uint32_t> identities;  // The identities of the host's probers.
  // One poll of the host's process. Returns whether there was anything to do.
  std::function<bool()> step;
  // What the host's process waits for. Without it, the host is stepped every 50 microseconds.
  std::function<void(Wakeups&)> add_wakeups;
  // Sees each completion of the host's NIC, and may change it.
  std::function<void(device::Completion&)> nic_filter;
  std::uint64_t sends = 0;  // Calls to the host's sockets, each of which would be a system call.
  std::size_t open_inquiries = 0;  // Each open liveness probe would take a descriptor.
  std::size_t queues = 1;          // The most queues that one of the host's sockets has opened.
  Queue uplink;    // The host's own queue. Its sockets are not writable while much waits there.
  Queue downlink;  // In the switch, at the port to this host.
  // Values that random() gives before any of its own, as for a first PSN just below the wrap.
  std::deque<std::uint64_t> next_random;

 private:
  [[nodiscard]] std::uint64_t next() noexcept override;

  Network& network_;
  std::string name_;
  std::uint16_t next_port_ = 24'791;
};

// The network outlives the sockets that were opened on it.
class Network {
 public:
  explicit Network(const NetworkOptions& network_options)
      : options{network_options}, generator_{network_options.seed} {}

  // Hosts are named h1, h2 and so on.
  Host& add_host() { return hosts_.emplace_back(*this, static_cast<unsigned>(hosts_.size() + 1)); }
  [[nodiscard]] Instant now() const noexcept { return now_; }
  [[nodiscard]] std::mt19937_64& generator() noexcept { return generator_; }

  [[nodiscard]] Spine& spine_of(const Frame& frame) noexcept;

  // Steps the hosts, and jumps the clock whenever all are idle. Returns whether `done` came true
  // within `limit`.
  bool run_until(const std::function<bool()>& done, Duration limit);
  void run_for(Duration duration) {
    run_until([] { return false; }, duration);
  }
  // Puts a frame on the wire, past the filter and the faults.
  void inject(Frame frame) { wire_.emplace(now_ + options.latency, std::move(frame)); }

  NetworkOptions options;     // The faults and the latency may be changed at any time.
  std::vector<Spine> spines;  // With none, there is one route.
  // Sees every frame that is sent, and may change it. Returns whether it is to go on.
  std::function<bool(Frame&)> filter;

 private:
  friend class Host;
  class Socket;
  class LivenessProber;

  [[nodiscard]] std::unique_ptr<engine::Socket> open_socket(Host& host, std::uint16_t port,
                                                            Counters& counters);
  [[nodiscard]] Host* find_host(const IpAddress& address) noexcept;
  [[nodiscard]] bool chance(double probability) noexcept;
  // When `frame` has passed `queue`, which it reaches at `time`, unless it is dropped there.
  [[nodiscard]] std::optional<Instant> pass(Queue& queue, Instant time, Frame& frame) noexcept;
  [[nodiscard]] std::optional<Instant> cross_spine(Instant time, Frame& frame) noexcept;
  void send(Host& from, Frame frame);
  void deliver(const Host& host, Frame frame);
  void deliver_due();
  [[nodiscard]] Instant next_event();

  std::mt19937_64 generator_;
  Instant now_{1s};
  std::deque<Host> hosts_;
  std::map<std::pair<const Host*, std::uint16_t>, Socket*> sockets_;
  std::multimap<Instant, Frame> wire_;
  std::multimap<Instant, std::pair<const Host*, Frame>> downlinks_;
};

}  // namespace roceway::sim
