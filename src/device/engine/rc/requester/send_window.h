// Flow control of a requester's sends and writes: what is in flight must fit the share of a socket
// buffer that the peer's engine has given it. All sizes are by charge().
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/counters/counter.h"
#include "congestion/least_delay.h"
#include "device/engine/rc/requester/send_queue.h"
#include "device/engine/rc/room.h"

namespace roceway::engine {

class SendWindow {
 public:
  explicit SendWindow(std::uint32_t peer_window) noexcept
      : peer_window_{peer_window}, size_{std::min(peer_window, kFirstWindow)} {}

  [[nodiscard]] std::uint32_t size() const noexcept { return size_; }
  // What the path itself can hold, which may be more than a socket does.
  [[nodiscard]] std::uint32_t in_transit() const noexcept { return in_transit_; }

  // The free part of the window, or nothing if the next packet of `queue` must wait. `stalls`
  // counts each time that the window begins to block.
  [[nodiscard]] std::optional<std::uint64_t> room_for_next(const SendQueue& queue,
                                                           Counter& stalls) noexcept {
    const std::uint64_t in_flight = queue.charge_sent() - queue.charge_acknowledged();
    const std::uint64_t room = size_ - std::min<std::uint64_t>(size_, in_flight);
    if (in_flight != 0 && room < least_room(queue)) [[unlikely]] {
      if (!std::exchange(blocked_, true)) ++stalls;
      return std::nullopt;
    }
    blocked_ = false;
    return room;
  }

  [[nodiscard]] bool is_over_half_full(const SendQueue& queue) const noexcept {
    return queue.charge_sent() - queue.charge_acknowledged() > size_ / 2;
  }
  // Whether slow start holds `queue` back, in which case what is acknowledged next goes to grow().
  [[nodiscard]] bool should_grow(const SendQueue& queue) const noexcept {
    return size_ != widest() && is_over_half_full(queue);
  }
  void grow(std::uint64_t acknowledged) noexcept {
    size_ = static_cast<std::uint32_t>(std::min<std::uint64_t>(widest(), size_ + acknowledged));
  }

  // Takes a round trip from which the time at both hosts has been taken out.
  void on_fabric_delay(Instant now, Duration delay) noexcept {
    least_delay_.on_sample(now, delay);
    in_transit_ = static_cast<std::uint32_t>(
        std::min(least_delay_.value(), kLongestTransit).count() * kTransitRate);
  }

 private:
  // The controllers start with no limit, so a new flow is kept to this window, which is about
  // 100 KiB of data. The window doubles each round trip in which it is in the way.
  static constexpr std::uint32_t kFirstWindow = 160 << 10;
  // Packets on their way take no room in a socket, so a long path may hold more than the socket
  // does: what arrives in its least round trip at about 15 Gb/s. The rate is charge() a nanosecond.
  static constexpr std::int64_t kTransitRate = 3;
  static constexpr Duration kLongestTransit = 4ms;

  [[nodiscard]] std::uint32_t widest() const noexcept {
    return std::max(peer_window_, in_transit_);
  }
  // A batch costs much the same whatever its length, so none starts in a sliver of the window.
  [[nodiscard]] std::uint64_t least_room(const SendQueue& queue) const noexcept {
    const SendQueue::Work& work = queue.current();
    const std::uint64_t packet = charge(queue.part(work, queue.next()).size());
    if (!blocked_ && queue.next() != work.first) return packet;
    const std::uint64_t rest = queue.charge_with_current() - queue.charge_sent();
    return std::max(packet, std::min<std::uint64_t>(rest, size_ / 3));
  }

  std::uint32_t peer_window_;
  std::uint32_t size_;  // As much of widest() as slow start allows.
  std::uint32_t in_transit_ = 0;
  bool blocked_ = false;
  congestion::LeastDelay least_delay_;
};

}  // namespace roceway::engine
