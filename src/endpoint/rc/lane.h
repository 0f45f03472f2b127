// One RC queue pair of a connection, on one path.
#pragma once

#include <memory>
#include <optional>

#include "base/containers/list.h"
#include "base/timer_table.h"
#include "endpoint/control.h"
#include "endpoint/local/local_device.h"
#include "endpoint/path/path.h"
#include "endpoint/rc/striping.h"

namespace roceway::endpoint {

class ActiveState;

struct Lane : Link<Lane> {
  static constexpr std::uint32_t kDepth = 256;

  // A lane only ever moves down this list, though it may skip states.
  enum class State : std::uint8_t {
    kRequesting,
    kAccepting,
    kVerifying,  // The requester's read of no bytes is on its way.
    kReady,
    kAborted,  // The completions of the lane's device are still to be collected.
    kClosing,  // The queue pair is destroyed, and the peer's report is awaited.
    kClosed,
  };
  // At most one runs at a time.
  enum class Timer : std::uint8_t {
    kRetry,         // Repeats the request, the accept or the close that the peer has not answered.
    kVerification,  // Gives up on the read that verifies a new queue pair's flows.
    kDrain,         // Destroys an aborted queue pair, once its NIC has had time to stop.
    kCount,
  };

  Lane(ActiveState& owner, Path& on, LocalDevice& of) noexcept
      : active_state{owner},
        path{on},
        device{of},
        device_index{of.index()},
        gathers{of.device().capabilities().gathers} {}
  ~Lane() {
    if (state < State::kClosing && qpn != Qpn{}) device.remove(qpn);
  }

  [[nodiscard]] bool ready() const noexcept { return state == State::kReady; }
  // Whether the handshake is so young that operations are better off waiting for it.
  [[nodiscard]] bool is_about_to_open() const noexcept {
    return state < State::kReady && attempts <= 2 && !needs_verification;
  }
  void stop_timers() noexcept { timers = {}; }
  void start_timer(Timer timer, Instant due) noexcept {
    stop_timers();
    timers.set(timer, due);
  }

  ActiveState& active_state;
  Path& path;
  LocalDevice& device;
  std::unique_ptr<device::RcQueuePair> queue_pair;
  State state = State::kRequesting;
  // The entries of our packed keys and of the peer's that are valid on this lane.
  std::uint8_t device_index;
  std::uint8_t peer_device_index = 0;
  bool gathers;  // The lane's device sends from the program's memory.
  // 0 for the first lane on a path. The others are further flows, for large reads and writes only.
  std::uint8_t slot = 0;
  std::uint8_t flow = 0;
  std::uint8_t path_moves = path.moves;
  bool needs_verification = false;  // No ping has proven the lane's flows, so a read must first.
  bool progressed = false;          // The lane has had a completion since the last tick.
  bool was_busy = false;            // The lane had work outstanding at the last tick.
  std::uint32_t in_flight = 0;      // The operations and messages that the queue pair has.
  std::uint32_t messages_in_flight = 0;
  std::uint32_t writes_posted = 0;
  Rate rate;
  Duration stalled{};  // How long the lane has made no progress while its path answered pings.

  std::uint32_t id = 0;  // The requester's choice, by which both ends know the lane.
  Qpn qpn{};
  std::uint32_t mtu = 0;
  std::uint8_t attempts = 0;
  TimerTable<Timer> timers;
  device::CompletionStatus cause = device::CompletionStatus::kOk;
  ControlMessage::Reason reason = ControlMessage::Reason::kOutdated;
  // Counts the peer's writes. The count is complete once the lane is drained.
  std::uint32_t writes_served = 0;
  std::optional<Report> peer_report;
};

}  // namespace roceway::endpoint
