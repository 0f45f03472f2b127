// Path validation: rounds of pings that show which of a peer's paths work.
#pragma once

#include "base/timer_table.h"
#include "endpoint/path/flow_search.h"
#include "endpoint/path/mtu_discovery.h"

namespace roceway::endpoint {

// A silent path first tries its other flows. It is marked as failed only while another path
// answers. If no path answers, the peer may be stopped, which is for the failure detector to
// decide.
class PathValidator {
 public:
  PathValidator(const Settings& settings, const Devices& devices, HostDirectory& hosts,
                PathReporter& reporter, ScanBudget& budget, const Readiness& readiness,
                Paths& paths) noexcept
      : devices_{devices},
        hosts_{hosts},
        reporter_{reporter},
        readiness_{readiness},
        paths_{paths},
        mtu_discovery_{paths, reporter},
        flow_search_{settings, devices, budget, paths} {}

  // Lists all candidates, and validates those that are untried or whose MTU is not confirmed.
  void validate_new(Instant now);
  // Lists all candidates, and validates every one that is not good.
  void validate_unusable(Instant now);
  // Validates `path` again if it is good, as when what was sent on it has had no answer.
  void revalidate(Instant now, Path& path);
  // Traffic has passed on `path`, so the path needs no validation after all.
  void on_traffic_passed(Path& path) noexcept;
  // A queue pair on `path` was closed without an error. No new queue pair is opened until the path
  // has answered.
  void mark_suspect(Instant now, Path& path);
  // A queue pair on `path` has failed with `error`.
  void mark_failed(Instant now, Path& path, device::CompletionStatus error);
  // The peer has asked for a queue pair of `mtu` on `path`. If this end has found the path
  // narrower, it tries the full size again, so that the two ends come to agree.
  void on_peer_mtu(Instant now, Path& path, std::uint32_t mtu) noexcept;
  // A flow of `path` was found dead, so other connections will have lost theirs too.
  void on_flow_lost(Instant now, const Path& path);

  void on_introduction(Instant now, const Address& peer);
  // Returns the path that the pong proves, if any.
  Path* on_pong(Instant now, const ControlMessage& pong, const Origin& origin);

  // Called while there is traffic. Tries failed and narrow paths again when they are due, and new
  // ones when `link_changes` has changed.
  void on_tick(Instant now, unsigned link_changes);
  // Unless the peer is `needed`, silence ends a validation.
  void on_timer(Instant now, bool needed);
  [[nodiscard]] Instant deadline() const noexcept { return timers_.earliest(); }

 private:
  enum class Timer : std::uint8_t {
    kRound,  // Concludes the round of pings on every path under validation, and sends the next.
    kCount,
  };

  // The length of a round once the peer has been reached, unless its pongs take longer. A verdict
  // takes twelve rounds, so a path is given up after about 0.3 s of silence.
  static constexpr Duration kShortestRound = 25ms;

  void validate(Instant now, Path& path);
  void validate_full_size(Instant now, Path& path) noexcept;
  void start_round_by(Instant when) noexcept;
  void send_round(Instant now, Path& path) noexcept;
  void conclude_round(Instant now, Path& path, bool any_answered, bool keep_trying);
  // `youngest` is the least number of rounds that a running validation has had.
  [[nodiscard]] Duration round_length(std::uint32_t youngest) const noexcept;
  [[nodiscard]] bool should_slow_down() const noexcept;
  void on_verdict(Instant now, Path& path);
  void on_scan_pong(Instant now, Path& path, FlowPair flows, Instant sent);
  void sample_round_trip(Instant now, Path& path, Duration sample) noexcept;
  void on_nic_named(Instant now, Path& path, const ControlMessage& pong);
  void fail(Instant now, Path& path);
  void report_losses();
  [[nodiscard]] RemoteHost& remote_host() const { return hosts_.remote_host(paths_.peer()); }

  const Devices& devices_;
  HostDirectory& hosts_;
  PathReporter& reporter_;
  const Readiness& readiness_;
  Paths& paths_;
  MtuDiscovery mtu_discovery_;
  FlowSearch flow_search_;
  TimerTable<Timer> timers_;
  Duration round_ = kShortestRound;  // The last round trip of a ping, within bounds.
  unsigned link_changes_ = 0;
  std::uint16_t silent_rounds_ = 0;  // The number of rounds since any path answered.
  bool answered_ = false;            // Some path has answered in this round.
  bool peer_overloaded_ = false;     // The peer's last pong asked for fewer pings.
  bool announcing_ = false;  // Pings tell the peer of our new addresses, until a pong comes.
};

}  // namespace roceway::endpoint
