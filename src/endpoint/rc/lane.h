// One RC queue pair of a connection, on one path.
#pragma once

#include <memory>
#include <optional>

#include "base/containers/list.h"
#include "endpoint/control.h"
#include "endpoint/path/path.h"
#include "endpoint/local/rail_device.h"
#include "endpoint/rc/striping.h"

namespace roceway::endpoint {

class ActiveState;

struct Lane : Link<Lane> {
  static constexpr std::uint32_t kDepth = 256;

  enum class State : std::uint8_t {
    kRequesting,
    kAccepting,
    kProbing,  // The requester's read of no bytes is on its way.
    kReady,
    kAborted,  // What its device has completed is still to be collected.
    kClosing,  // Its queue pair is no more, and the peer's report is awaited.
    kClosed,
  };

  Lane(ActiveState& owner, Path& on, RailDevice& of) noexcept
      : active_state{owner},
        path{on},
        device{of},
        rail{of.number()},
        gathers{of.device().capabilities().gathers} {}
  ~Lane() {
    if (state < State::kClosing && qpn != Qpn{}) device.remove(qpn);
  }

  [[nodiscard]] bool ready() const noexcept { return state == State::kReady; }
  // Whether its handshake is so young that operations are better off waiting for it.
  [[nodiscard]] bool is_about_to_open() const noexcept {
    return state < State::kReady && attempts <= 2 && !needs_probe;
  }

  ActiveState& active_state;
  Path& path;
  RailDevice& device;
  std::unique_ptr<device::RcQueuePair> queue_pair;
  State state = State::kRequesting;
  // Which entries of our keys and of the peer's go with it.
  std::uint8_t rail;
  std::uint8_t peer_rail = 0;
  bool gathers;  // Its device sends from the program's memory.
  // 0 for the first on its path. The others are further flows, for large reads and writes only.
  std::uint8_t slot = 0;
  std::uint8_t flow = 0;
  std::uint8_t path_moves = path.moves;
  bool needs_probe = false;        // No ping has proven its flows, so a read must before it is used.
  bool moved = false;           // Since the last tick.
  bool was_busy = false;        // At the last tick.
  std::uint32_t in_flight = 0;  // Operations and messages that its device has.
  std::uint32_t messages_in_flight = 0;
  std::uint32_t writes_posted = 0;
  Rate rate;
  Duration stalled{};  // While its path answered.

  std::uint32_t id = 0;  // The requester's choice, by which both ends know it.
  Qpn qpn{};
  std::uint32_t mtu = 0;
  std::uint8_t attempts = 0;
  Instant due = kNever;
  device::CompletionStatus cause = device::CompletionStatus::kOk;
  ControlMessage::Reason reason = ControlMessage::Reason::kOutdated;
  std::uint32_t writes_served = 0;  // Of the peer's. Complete once the lane is drained.
  std::optional<Report> peer_report;
};

}  // namespace roceway::endpoint
