// What one lane has in flight, and how long that has made no progress.
#pragma once

#include <cassert>
#include <cstdint>
#include <utility>

#include "base/time.h"

namespace roceway::endpoint {

// Counts the messages, reads and writes that a lane's queue pair has taken and not yet finished.
class InFlight {
 public:
  [[nodiscard]] bool any() const noexcept { return requests_ != 0; }
  [[nodiscard]] std::uint32_t messages() const noexcept { return messages_; }

  void on_message_posted() noexcept {
    ++requests_;
    ++messages_;
  }
  void on_messages_acknowledged(std::uint32_t count) noexcept {
    assert(count <= messages_);
    requests_ -= count;
    messages_ -= count;
  }
  // The queue pair is destroyed, and so will not read the memory of its messages again.
  void forget_messages() noexcept { messages_ = 0; }

  void on_transfer_posted() noexcept { ++requests_; }
  void on_transfer_landed() noexcept { --requests_; }
  // Writes are numbered from 0, so that the peer's report tells which of them it has served.
  [[nodiscard]] std::uint32_t take_write_number() noexcept { return writes_posted_++; }

 private:
  std::uint32_t requests_ = 0;  // Includes the messages.
  std::uint32_t messages_ = 0;
  std::uint32_t writes_posted_ = 0;
};

// Follows a lane's progress from one tick to the next.
class StallClock {
 public:
  enum class Finding : std::uint8_t {
    kProgressed,
    kIdle,  // The lane had no work outstanding at this tick or at the last.
    kStalled,
  };

  // Whether the lane had work outstanding at the last tick.
  [[nodiscard]] bool was_busy() const noexcept { return was_busy_; }
  // How long the lane has made no progress while its path answered pings.
  [[nodiscard]] Duration time() const noexcept { return time_; }

  void on_completion() noexcept { had_completion_ = true; }
  // `delivered` says that the peer has counted more of the lane's messages since the last tick.
  [[nodiscard]] Finding on_tick(bool busy, bool delivered) noexcept {
    const bool stayed_busy = std::exchange(was_busy_, busy) && busy;
    if (std::exchange(had_completion_, false) || delivered) {
      time_ = {};
      return Finding::kProgressed;
    }
    return stayed_busy ? Finding::kStalled : Finding::kIdle;
  }
  // The lane has been stalled for `elapsed` more, while its path answered pings.
  void add(Duration elapsed) noexcept { time_ += elapsed; }

 private:
  Duration time_{};
  bool had_completion_ = false;  // Since the last tick.
  bool was_busy_ = false;
};

}  // namespace roceway::endpoint
