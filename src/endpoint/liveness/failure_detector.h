// A watch, with the questions to the peer's kernel that it orders.
#pragma once

#include <memory>
#include <vector>

#include "endpoint/liveness/silence.h"
#include "endpoint/path/paths.h"

namespace roceway::endpoint {

// A refused TCP connection alone proves no death, since a firewall refuses in the same way. Proof
// is a refusal from a port that has accepted before: the TCP port during this silence, or the UDP
// port.
class FailureDetector {
 public:
  void on_progress() noexcept {
    classifier_.on_progress();
    targets_.clear();
  }
  // It gives up its questions, and starts anew at the next tick.
  void rest() noexcept {
    classifier_.rest();
    targets_.clear();
  }

  [[nodiscard]] SilenceClassifier::Actions on_tick(Shared& shared, const IdleState& idle_state,
                                      const Paths& paths, Duration elapsed);
  // A host sends each other host one ICMP error a second, for the first packet that calls for one.
  // So the question to the UDP port must go ahead of the pings and retransmissions.
  void before_sending(Instant now) noexcept;

 private:
  // One of the peer's addresses.
  struct Target {
    device::Path path;
    bool was_working = false;  // Until this silence. Then its word alone proves a death.
    std::unique_ptr<fabric::LivenessProbe> process{};
    // These two are asked only while the first question does not reach the peer's kernel.
    std::unique_ptr<fabric::LivenessProbe> listener{};
    std::unique_ptr<fabric::LivenessProbe> udp_port{};
    bool has_accepted = false;
    bool was_listening = false;  // By the answer before the one that is awaited.
  };

  void add_targets(const Shared& shared, const IdleState& idle_state, const Paths& paths);
  [[nodiscard]] static fabric::Presence poll(Target& target, fabric::LivenessProber& prober,
                                             std::uint32_t identity);
  static void ask_again(Target& target, fabric::LivenessProber& prober, std::uint32_t identity);

  SilenceClassifier classifier_;
  std::vector<Target> targets_;
  Instant next_datagram_{};
};

}  // namespace roceway::endpoint
