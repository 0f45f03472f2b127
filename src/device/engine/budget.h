// Divides the socket's receive buffer among all who send to it, so that it does not overflow.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/list.h"
#include "base/time.h"
#include "wire/packet.h"

namespace roceway::engine {

// What the kernel counts against a socket's buffer for a packet with `payload` bytes, when it is
// not merged with others: an allocation of a power of two that also holds the headers and the
// kernel's own notes, and a descriptor. All of the budget is reckoned in this unit.
constexpr std::uint32_t charge(std::size_t payload) noexcept {
  return std::bit_ceil(static_cast<std::uint32_t>(std::max<std::size_t>(payload + 512, 1024))) +
         256;
}
// A sender may always have one packet of this charge in flight, so a small message never waits.
inline constexpr std::uint32_t kFreeCharge = charge(0);
inline constexpr std::uint32_t kFullCharge = charge(wire::kMaxMtu);

// A window's serial number starts just below its wrap.
inline constexpr std::uint16_t kFirstSerial = 0xfff0;

// The part of the budget for packets that peers send unasked: sends and writes. Each peer is
// granted a window in every acknowledgement, and what all may still send never exceeds the total.
class SendBudget {
 public:
  struct Holding;
  struct Waiting;
  // One peer's part.
  struct Share : Link<Holding>, Link<Waiting> {
    std::uint32_t window = 0;             // As last granted.
    std::uint16_t serial = kFirstSerial;  // Counts changes of `window`.
    // The most that the peer may have on its way. It is above `window` after that was lowered,
    // until the peer has used up the difference or confirmed the change.
    std::uint32_t held = 0;
    std::uint32_t used = 0;  // Since `counted_from`.
    Instant counted_from{};
    std::uint32_t demand = 0;  // The window that would not slow the peer.
    bool counted = false;      // Among the peers between which the total is divided.
    bool fresh = false;        // `window` is decided, and the peer is yet to hear it.
    Instant since{};           // Of its last packet, or of its recall.

    // Whether so much hangs on it that the peer should confirm its window.
    [[nodiscard]] bool recalled() const noexcept {
      return held > window && (window == 0 || held - window > 4 * kFullCharge);
    }
  };

  explicit SendBudget(std::size_t total) noexcept;

  void on_packet(Share& share, std::uint32_t charge, Instant now) noexcept;
  void on_query(Share& share, std::uint16_t serial, bool hungry, Instant now) noexcept;
  // Decides the window for an acknowledgement of all that has arrived.
  void renew(Share& share, Instant now) noexcept;
  void close(Share& share) noexcept;

  [[nodiscard]] Instant deadline() const noexcept { return deadline_; }
  // When deadline() has come: the next peer that must be sent its new window, or null.
  [[nodiscard]] Share* poll_change(Instant now) noexcept;
  [[nodiscard]] std::uint32_t unused() const noexcept { return free_; }
  [[nodiscard]] std::uint32_t largest_window() const noexcept { return total_ / 2; }

 private:
  [[nodiscard]] std::uint32_t fair_window(const Share& share) const noexcept;
  void grant(Share& share, std::uint32_t window, Instant now) noexcept;
  void hold(Share& share, std::uint32_t held) noexcept;
  void recount(Share& share) noexcept;
  Share* recall(Share& share, Instant now) noexcept;

  std::uint32_t total_;
  std::uint32_t free_;
  std::uint32_t peers_ = 0;        // That hold or wait.
  List<Share, Holding> holders_;   // The longest idle first.
  List<Share, Holding> recalled_;  // The longest ago first.
  List<Share, Waiting> waiters_;   // Those with no room for a packet, in the order of asking.
  Instant starved_since_{};        // When the line of waiters last moved.
  bool cramped_ = false;           // A busy peer got less than its demand.
  Instant deadline_ = kNever;
};

// The part of the budget for responses to our own reads. Queue pairs take turns at it.
class ReadBudget {
 public:
  struct Reader : Link<Reader> {};

  explicit ReadBudget(std::size_t total) noexcept
      : plain_{static_cast<std::int64_t>(std::clamp<std::size_t>(total, 2 * kFullCharge, kMost))},
        total_{plain_},
        free_{plain_} {}

  // Less than the total, so that one request is answered while the next is on its way.
  [[nodiscard]] std::uint32_t most_at_once() const noexcept { return part_of(total_); }
  // The same for peers that need it to stay as it is.
  [[nodiscard]] std::uint32_t steady_at_once() const noexcept { return part_of(plain_); }

  // Merged packets cost the kernel half of their charge. So after some, the total is stretched,
  // until the socket's count of `overflows` has risen, and again from 10 s after that.
  void on_bulk(Instant now, bool merged, std::uint64_t overflows) noexcept {
    if (std::exchange(overflows_, overflows) != overflows) wary_until_ = now + 10s;
    if (!merged && now >= wary_until_) return;
    const std::int64_t total =
        now < wary_until_ ? plain_ : std::min<std::int64_t>(kMost, plain_ * 5 / 2);
    free_ += total - std::exchange(total_, total);
  }

  // If this fails, the reader is in line, and next_turn() names it when there is room.
  [[nodiscard]] bool reserve(Reader& reader, std::uint32_t charge) noexcept {
    if (charge > free_ || (!line_.empty() && turn_ != &reader)) {
      line_.enlist(reader);
      return false;
    }
    turn_ = nullptr;
    free_ -= charge;
    return true;
  }
  void release(std::uint32_t charge) noexcept { free_ += charge; }
  [[nodiscard]] bool has_turn() const noexcept { return !line_.empty() && free_ >= most_at_once(); }
  [[nodiscard]] Reader& next_turn() noexcept { return *(turn_ = line_.pop_front()); }

 private:
  static constexpr std::uint32_t kLongest = 256 * kFullCharge;
  static constexpr std::uint32_t kAhead = 96 * kFullCharge;
  static constexpr std::size_t kMost = 2 * std::size_t{kLongest};

  static std::uint32_t part_of(std::int64_t total) noexcept {
    return static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(total - kAhead, total / 2, kLongest));
  }

  std::int64_t plain_;
  std::int64_t total_;
  std::int64_t free_;
  std::uint64_t overflows_ = 0;
  Instant wary_until_{};
  List<Reader> line_;
  Reader* turn_ = nullptr;
};

}  // namespace roceway::engine
