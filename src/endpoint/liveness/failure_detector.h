// Asks a silent peer's kernel about the peer with liveness probes, and has their answers
// classified.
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
  FailureDetector(const Environment& environment, fabric::LivenessProber& prober,
                  const IdleState& idle_state, const Paths& paths) noexcept
      : env_{environment}, prober_{prober}, idle_state_{idle_state}, paths_{paths} {}

  void on_progress() noexcept {
    classifier_.on_progress();
    targets_.clear();
  }
  // Gives up the probes. The next tick counts the silence from zero.
  void suspend() noexcept {
    classifier_.suspend();
    targets_.clear();
  }

  [[nodiscard]] SilenceClassifier::Actions on_tick(Duration elapsed);
  // A host sends each other host one ICMP error a second, for the first packet that calls for one.
  // So the probe of the UDP port must go ahead of the pings and retransmissions.
  void before_sending(Instant now) noexcept;

 private:
  // One of the peer's addresses.
  struct Target {
    device::Path path;
    // The address worked until this silence, so its answer alone proves a death.
    bool was_working = false;
    std::unique_ptr<fabric::LivenessProbe> process{};
    // The probes `listener` and `udp_port` run only while `process` does not reach the peer's
    // kernel.
    std::unique_ptr<fabric::LivenessProbe> listener{};
    std::unique_ptr<fabric::LivenessProbe> udp_port{};
    bool has_accepted = false;
    bool was_listening = false;  // The previous `listener` probe was accepted.
  };

  void add_targets();
  [[nodiscard]] fabric::Presence poll(Target& target);
  void probe_again(Target& target);
  [[nodiscard]] std::unique_ptr<fabric::LivenessProbe> ask(fabric::Question question,
                                                           const Target& target) {
    return prober_.ask(question, target.path, identity_of(idle_state_.peer.token));
  }

  const Environment& env_;
  fabric::LivenessProber& prober_;
  const IdleState& idle_state_;
  const Paths& paths_;
  SilenceClassifier classifier_;
  std::vector<Target> targets_;
  Instant next_datagram_{};  // The earliest time for the next datagram of a `udp_port` probe.
};

}  // namespace roceway::endpoint
