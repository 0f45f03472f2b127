// What the parts of the receiving side keep for one peer, with a class for each part.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/containers/list.h"
#include "protocol/request.h"

namespace roceway::protocol {

struct Reassembly;

// The Inbox's count of the peer's active messages. It follows OutputState::messages_sent() at the
// peer, and wraps.
class ArrivalCount {
 public:
  // Returns the new count.
  std::uint16_t on_message() noexcept { return ++count_; }
  [[nodiscard]] std::uint16_t value() const noexcept { return count_; }

 private:
  std::uint16_t count_ = 0;
};

// The Receiver's state.
class ReceiveState {
 public:
  // The serial numbers follow those of the peer's SendState.
  [[nodiscard]] std::uint32_t take_serial() noexcept { return next_serial_++; }
  [[nodiscard]] std::uint32_t next_serial() const noexcept { return next_serial_; }

  // Counts the messages that wait for a receive.
  void add_unexpected() noexcept { ++unexpected_; }
  void remove_unexpected() noexcept { --unexpected_; }
  [[nodiscard]] bool has_unexpected() const noexcept { return unexpected_ != 0; }

  // The eager message whose fragments have not all come, or null. A peer has at most one.
  [[nodiscard]] Reassembly* reassembly() const noexcept { return reassembly_; }
  void start_reassembly(Reassembly& reassembly) noexcept { reassembly_ = &reassembly; }
  [[nodiscard]] Reassembly* end_reassembly() noexcept {
    return std::exchange(reassembly_, nullptr);
  }

 private:
  Reassembly* reassembly_ = nullptr;
  std::uint32_t unexpected_ = 0;
  std::uint32_t next_serial_ = 0;
};

// The PipelineScheduler's count of the CTSs to the peer whose data has not all come.
class OpenPipelines {
 public:
  [[nodiscard]] bool any() const noexcept { return count_ != 0; }
  // Returns whether the pipeline is the peer's only one.
  [[nodiscard]] bool open() noexcept { return count_++ == 0; }
  // Returns whether the pipeline was the peer's last.
  [[nodiscard]] bool close() noexcept {
    assert(any());
    return --count_ == 0;
  }

 private:
  std::uint32_t count_ = 0;
};

// The ReadScheduler's state.
class ReadState {
 public:
  // Queues a receive with chunks that are not yet asked for. It leaves the queue by being unlinked.
  void add(Receive& receive) noexcept { receives_.push_back(receive); }
  [[nodiscard]] bool has_receives() const noexcept { return !receives_.empty(); }
  [[nodiscard]] Receive& first_receive() const noexcept {
    return static_cast<Receive&>(*receives_.front());
  }

  // The bytes of open reads that count against the budget.
  [[nodiscard]] std::uint32_t bytes_in_flight() const noexcept { return bytes_in_flight_; }
  void on_read_started(std::size_t size) noexcept {
    bytes_in_flight_ += size;
    pace_ = Pace::kMoving;
  }
  // Returns the bytes of the budget that become free. A stall may have freed them already.
  [[nodiscard]] std::size_t on_read_ended(std::size_t size) noexcept {
    const std::size_t counted = std::min<std::size_t>(bytes_in_flight_, size);
    bytes_in_flight_ -= counted;
    pace_ = Pace::kMoving;
    return counted;
  }

  [[nodiscard]] bool is_moving() const noexcept { return pace_ == Pace::kMoving; }
  [[nodiscard]] bool is_stalled() const noexcept { return pace_ == Pace::kStalled; }
  // Returns the bytes of the budget that become free.
  [[nodiscard]] std::size_t stall() noexcept {
    pace_ = Pace::kStalled;
    return std::exchange(bytes_in_flight_, 0);
  }
  void on_sweep_ended() noexcept {
    if (is_moving()) pace_ = Pace::kQuiet;
  }

 private:
  enum class Pace : std::uint8_t {
    kQuiet,    // No read has started or ended since the last sweep.
    kMoving,   // A read has started or ended since the last sweep.
    kStalled,  // A sweep found the open reads quiet. None starts until one of them ends.
  };

  List<Request> receives_;
  std::uint32_t bytes_in_flight_ = 0;
  Pace pace_ = Pace::kQuiet;
};

}  // namespace roceway::protocol
