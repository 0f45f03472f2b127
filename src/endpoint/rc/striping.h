// How a large transfer is divided among queue pairs, by the rates that they have shown.
#pragma once

#include <cstddef>
#include <span>

#include "base/time.h"

namespace roceway::endpoint {

// A lane's rate: the bytes that it has carried, over the time in which it had any to carry.
class Rate {
 public:
  void on_posted(Instant now, std::size_t bytes) noexcept;
  void on_carried(Instant now, std::size_t bytes) noexcept;
  // A lane that has been left out for long is measured anew, in case its last figure was bad luck.
  void forget_if_stale(Instant now) noexcept;

  // Whether the lane has carried more than a shaper would let through as a burst.
  [[nodiscard]] bool measured() const noexcept { return total_ >= kMeasured; }
  // In bytes a nanosecond, or 0 if nothing is known.
  [[nodiscard]] double value() const noexcept;
  // An estimate of the bytes that are still on their way.
  [[nodiscard]] double backlog(Instant now) const noexcept;
  // How many more bytes the lane may be given. Until its rate is measured, the room doubles with
  // each round trip.
  [[nodiscard]] std::size_t room() const noexcept;

 private:
  static constexpr std::size_t kMeasured = std::size_t{2} << 20;

  std::size_t total_ = 0;
  std::size_t in_flight_ = 0;
  double bytes_ = 0;  // The bytes carried lately, in the time `busy_`.
  Duration busy_{};
  Instant since_{};
};

// The most queue pairs over which one transfer is divided. Eight flows all take the same one of two
// routes only once in 128 times.
inline constexpr std::size_t kMostStripes = 8;
// A smaller transfer is not worth dividing.
inline constexpr std::size_t kSmallestStriped = std::size_t{128} << 10;

// Fills `shares`, one for each of `rates`, so that all lanes would finish together. The shares add
// up to less than `size` only where some lanes have no room. The rest is to be divided when they
// have room again.
void divide(Instant now, std::size_t size, std::span<Rate* const> rates,
            std::span<std::size_t> shares) noexcept;

}  // namespace roceway::endpoint
