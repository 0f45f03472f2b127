// Which datagrams of a stream have arrived, and when their sender is to be told. No I/O is done
// here.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "endpoint/ud/datagram.h"
#include "endpoint/ud/stream_sender.h"

namespace roceway::endpoint {

class AckTracker {
 public:
  void on_datagram(Instant now, std::uint32_t number, bool urgent) noexcept {
    const std::int32_t step = seen_ != 0 ? ahead_of(largest_, number) : 1;
    if (step > 0) {
      seen_ = (step < 64 ? seen_ << step : 0) | 1;
      largest_ = number;
      largest_time_ = now;
    } else if (step > -64) {
      seen_ |= std::uint64_t{1} << -step;
    }
    // A gap is news that the sender needs at once.
    answer_by(urgent || step != 1 ? now : now + congestion::kAckDelay);
  }
  void on_mark() noexcept { marked_ = true; }
  void answer_by(Instant when) noexcept { deadline_ = std::min(deadline_, when); }

  [[nodiscard]] Instant deadline() const noexcept { return deadline_; }
  [[nodiscard]] Acknowledgement poll_ack(Instant now, std::uint32_t messages,
                                         std::uint8_t credit) noexcept {
    deadline_ = kNever;
    return {largest_, seen_, messages, now - largest_time_, credit, std::exchange(marked_, false)};
  }

 private:
  std::uint32_t largest_ = 0;
  std::uint64_t seen_ = 0;
  Instant largest_time_{};
  Instant deadline_ = kNever;
  bool marked_ = false;
};

}  // namespace roceway::endpoint
