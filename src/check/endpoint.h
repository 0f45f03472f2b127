// One host's end of the paths under test: its ports and devices, and its answers to the other
// hosts.
#pragma once

#include <memory>
#include <utility>

#include "check/message_sink.h"
#include "check/probe/probe_socket.h"
#include "check/results.h"
#include "device/engine/key_table.h"
#include "device/engine/udp/socket.h"
#include "fabric/survey/host_survey.h"

namespace roceway::check {

// How long a peer may be silent. The time covers two ARP requests that are lost.
inline constexpr Duration kPeerTimeout = 3s;

// An endpoint takes its ports from the range of a job's ranks, so that a firewall treats it as one
// of them. Probes leave from other ports than the port that answers: if both directions were one
// flow, a stateful firewall would let the first open the way for the second.
class Endpoint {
 public:
  // Peers write to the scratch memory and read from it. Nothing else can be reached.
  static constexpr std::size_t kScratchSize = std::size_t{256} << 10;
  static constexpr std::size_t kSendDepth = 32;

  struct Provider {
    std::unique_ptr<device::Device> device;
    device::Region scratch;
    std::unique_ptr<MessageSink> sink;
  };

  // Borrows both arguments. Throws Error.
  Endpoint(const fabric::Survey& survey, const Settings& settings);
  ~Endpoint();

  // Sets the ports and the token of `info`.
  void fill_in(HostInfo& info) const noexcept;
  [[nodiscard]] const std::vector<IpAddress>& heard() const noexcept { return heard_; }

  // Polls the devices and answers probes. Once nothing has happened for a while, it blocks until a
  // packet comes, or until one of `wakeups`.
  void serve(const Wakeups& wakeups);

  // The calls from here on are for measuring paths from this host.
  [[nodiscard]] Instant now() const noexcept { return clock_.now(); }
  [[nodiscard]] std::uint32_t new_batch() noexcept { return random_.next(); }
  // Opens sockets to probe from, one for each of up to Probe::kFlows flows. They last until the
  // next call.
  [[nodiscard]] std::span<ProbeSocket> open_flow_sockets(std::size_t rail);
  [[nodiscard]] Provider& provider(std::size_t rail, bool nic) noexcept {
    return providers_[nic ? survey_.rails()[rail].nic : 0];
  }
  [[nodiscard]] MutableBytes scratch() noexcept { return scratch_; }
  [[nodiscard]] std::uint8_t traffic_class() const noexcept {
    return survey_.traffic_class().value;
  }
  // The parameters for connecting a queue pair on `rail`. `probe` has the remote end's queue pair
  // and port.
  [[nodiscard]] device::RcParameters connection_to(std::size_t rail, const IpAddress& remote,
                                                   const Probe& probe) const noexcept;
  // The answers to this host's probes that serve() has received since the last call.
  [[nodiscard]] std::vector<Probe> take_answers() noexcept { return std::exchange(answers_, {}); }
  // The completions of this host's own requests that serve() has polled since they were cleared.
  [[nodiscard]] std::span<const device::Completion> completions() const noexcept {
    return completions_;
  }
  void clear_completions() noexcept { completions_.clear(); }

 private:
  struct SystemClock final : Clock {
    [[nodiscard]] Instant now() const noexcept override { return std::chrono::steady_clock::now(); }
  };
  struct RailPorts {
    ProbeSocket answer_socket;
    Descriptor listener;
  };

  [[nodiscard]] bool try_ports(std::uint16_t answer, std::uint16_t engine);
  [[nodiscard]] std::uint16_t port_after(std::uint16_t port) const noexcept;
  void list_sockets();
  void add_provider(std::unique_ptr<device::Device> device);
  [[nodiscard]] bool poll_sockets();
  [[nodiscard]] bool poll_devices();
  void answer(std::size_t rail, const ProbeSocket::Arrival& arrival);
  [[nodiscard]] std::optional<Probe> count_messages(Probe probe);
  void accept(std::size_t rail, const ProbeSocket::Arrival& arrival);

  const fabric::Survey& survey_;
  const Settings& settings_;
  SystemClock clock_;
  SystemRandom random_;
  Counters counters_;
  std::uint64_t token_ = random_.next();
  std::uint16_t answer_port_ = 0;
  std::vector<RailPorts> rails_;
  std::vector<ProbeSocket> flow_sockets_;
  Wakeups sockets_;
  std::unique_ptr<engine::Socket> engine_socket_;
  engine::KeyTable keys_{random_};
  std::vector<std::byte> scratch_ = std::vector<std::byte>(kScratchSize);
  std::vector<Provider> providers_;  // The engine, and then the NICs.
  Instant last_event_{};
  unsigned passes_ = 0;
  bool devices_are_busy_ = false;
  std::vector<Probe> answers_;
  std::vector<device::Completion> completions_;

  // The state of being measured, which one host at a time does to this host.
  std::vector<IpAddress> heard_;
  ProbeCounter counter_;
  std::unique_ptr<device::RcQueuePair> accepted_;
  MessageSink* sink_ = nullptr;  // The sink of the device that accepted_ is on.
  Probe acceptance_;             // The answer to the last kConnect, kept in case that is repeated.
};

// Blocks until one of `wakeups`, or for a second.
void wait_for(Wakeups wakeups) noexcept;

}  // namespace roceway::check
