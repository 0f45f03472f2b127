// One RC queue pair of a connection, on one path.
#pragma once

#include <cassert>
#include <cstdint>
#include <memory>
#include <utility>

#include "base/containers/list.h"
#include "endpoint/local/local_device.h"
#include "endpoint/path/path.h"
#include "endpoint/rc/lane_handshake.h"
#include "endpoint/rc/lane_traffic.h"
#include "endpoint/rc/striping.h"

namespace roceway::endpoint {

class ActiveState;

class Lane : public Link<Lane> {
 public:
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
  // The lane's members of the same names describe these fields.
  struct Parameters {
    std::uint32_t id = 0;
    std::uint32_t mtu = 0;
    std::uint8_t slot = 0;
    std::uint8_t flow = 0;
  };

  // From now until the lane is drained, its device finds it by the number of the queue pair.
  Lane(ActiveState& owner, Path& on, LocalDevice& of, const Parameters& parameters,
       std::unique_ptr<device::RcQueuePair> created)
      : active_state{owner},
        path{on},
        device{of},
        id{parameters.id},
        qpn{created->info().qpn},
        mtu{parameters.mtu},
        device_index{of.index()},
        slot{parameters.slot},
        flow{parameters.flow},
        gathers{of.device().capabilities().gathers},
        queue_pair_{std::move(created)},
        path_moves_{on.moves} {
    device.add(qpn, *this);
  }
  ~Lane() {
    if (state_ < State::kClosing) device.remove(qpn);
  }

  [[nodiscard]] bool on_nic() const noexcept { return device_index != kEngineIndex; }
  [[nodiscard]] State state() const noexcept { return state_; }
  void set_state(State next) noexcept {
    assert(next >= state_);
    state_ = next;
  }
  [[nodiscard]] bool ready() const noexcept { return state_ == State::kReady; }
  // Whether the handshake is so young that operations are better off waiting for the lane.
  [[nodiscard]] bool is_about_to_open() const noexcept {
    return state_ < State::kReady && handshake.is_young() && !handshake.needs_verification();
  }
  // Whether the path has changed its flow since the lane was made.
  [[nodiscard]] bool path_has_moved() const noexcept { return path_moves_ != path.moves; }

  // Null after destroy_queue_pair().
  [[nodiscard]] device::RcQueuePair* queue_pair() const noexcept { return queue_pair_.get(); }
  // The entry of the peer's packed keys that is valid on this lane.
  [[nodiscard]] std::uint8_t peer_device_index() const noexcept { return peer_device_index_; }
  void set_peer_device_index(std::uint8_t index) noexcept { peer_device_index_ = index; }
  // Stops the queue pair, which is to be destroyed at `drain_at`.
  void abort(Instant drain_at, ControlMessage::Reason reason,
             device::CompletionStatus cause) noexcept {
    queue_pair_->abort();
    set_state(State::kAborted);
    handshake.on_aborted(drain_at, reason, cause);
  }
  void destroy_queue_pair() noexcept {
    writes_served_ += queue_pair_->writes_served();
    queue_pair_.reset();
  }

  // A completion has told of one of the peer's writes.
  void on_write_served() noexcept { ++writes_served_; }
  // Counts the peer's writes. The count is complete once the lane is drained.
  [[nodiscard]] std::uint32_t writes_served() const noexcept { return writes_served_; }

  // The members from here to `gathers` are fixed when the lane is made.
  ActiveState& active_state;
  Path& path;
  LocalDevice& device;
  const std::uint32_t id;  // The requester's choice, by which both ends know the lane.
  const Qpn qpn;
  const std::uint32_t mtu;
  const std::uint8_t device_index;  // The entry of our packed keys that is valid on this lane.
  // 0 for the first lane on a path. The others are further flows, for large reads and writes only.
  const std::uint8_t slot;
  const std::uint8_t flow;
  const bool gathers;  // The lane's device sends from the program's memory.

  InFlight in_flight;  // Belongs to the send queue.
  StallClock stall;  // Belongs to StallDetector, though ActiveState reports the completions to it.
  Rate rate;         // Belongs to the send queue.
  LaneHandshake handshake;  // Belongs to Handshake.

 private:
  std::unique_ptr<device::RcQueuePair> queue_pair_;
  State state_ = State::kRequesting;
  std::uint8_t peer_device_index_ = 0;
  std::uint8_t path_moves_;
  std::uint32_t writes_served_ = 0;
};

}  // namespace roceway::endpoint
