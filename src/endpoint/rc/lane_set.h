// The lanes that one connection has, in whatever state.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "endpoint/idle_state.h"
#include "endpoint/rc/lane.h"

namespace roceway::endpoint {

class LaneSet {
 public:
  using Reason = ControlMessage::Reason;

  explicit LaneSet(const MessageCounts& counts) noexcept : counts_{counts} {}

  [[nodiscard]] const std::vector<std::unique_ptr<Lane>>& all() const noexcept { return lanes_; }
  [[nodiscard]] Lane* on_path(const Path& path, std::uint8_t slot) const noexcept;
  [[nodiscard]] Lane* with_id(std::uint32_t id) const noexcept;
  // Whether a lane waits for the peer's report.
  [[nodiscard]] bool any_closing() const noexcept;
  // Whether a device may still touch the memory of operations.
  [[nodiscard]] bool any_live() const noexcept;
  // Whether a NIC that was told to stop may not have finished what it had begun.
  [[nodiscard]] bool any_stopping() const noexcept;

  Lane& add(std::unique_ptr<Lane> lane) { return *lanes_.emplace_back(std::move(lane)); }
  // Destroys a lane that was never connected.
  void discard(const Lane& lane) noexcept;
  // Stops the lane's queue pair, unless it is stopped already. The handshake tells the peer once
  // the lane is drained.
  void close(Instant now, Lane& lane, Reason reason = Reason::kOutdated,
             device::CompletionStatus cause = device::CompletionStatus::kOk) noexcept;
  // Removes a lane that is closed at both ends. Returns null if there is none.
  [[nodiscard]] std::unique_ptr<Lane> take_closed() noexcept;

  void mark_changed() noexcept { changed_ = true; }
  // Whether the lanes, or the wish for them, have changed since the last call.
  [[nodiscard]] bool take_changed() noexcept { return std::exchange(changed_, false); }

  void count_submitted(std::size_t size) noexcept {
    submitted_ += 1 + static_cast<std::uint32_t>(size / 1024);
  }
  // PermitHolder describes traffic() and is_transferring().
  [[nodiscard]] std::uint32_t traffic() const noexcept;
  [[nodiscard]] bool is_transferring() const noexcept;

 private:
  const MessageCounts& counts_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::uint32_t submitted_ = 0;  // Counts operations and kibibytes.
  bool changed_ = false;
};

}  // namespace roceway::endpoint
