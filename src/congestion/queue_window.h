// The default controller: a window that keeps the flow's part of the fabric's queues small.
#pragma once

#include "congestion/controller.h"
#include "congestion/least_delay.h"

namespace roceway::congestion {

// Once a round trip it cuts the window for whichever says most: marks, a standing queue, or loss.
// A loss takes away only what stood in a queue, so a link that just drops frames is not slowed. A
// window of less than a packet is kept by pacing.
class QueueWindow final : public Controller {
 public:
  explicit QueueWindow(std::size_t packet) noexcept : packet_{static_cast<double>(packet)} {}

  void on_sent(Instant now, std::size_t bytes, std::size_t in_flight) noexcept override;
  void on_sample(Instant now, const Sample& sample) noexcept override;
  void on_notification(Instant /*now*/) noexcept override { round_.marked = true; }
  void on_loss(std::size_t bytes) noexcept override { round_.lost += bytes; }

 private:
  struct Round {
    Instant start{};
    Duration least = Duration::max();  // In the fabric.
    std::size_t most_in_flight = 0;
    std::size_t lost = 0;
    bool marked = false;
  };

  void end_round(Duration round_trip) noexcept;
  // The part of `used` bytes in flight that the round's signals say is too much.
  [[nodiscard]] double excess(double used, Duration queue, Duration round_trip) noexcept;

  double packet_;
  LeastDelay path_;
  Round round_;
  Duration previous_queue_{};
  double marking_ = 0.5;    // How many of the recent rounds had marks.
  unsigned calm_ = 0;       // Rounds in a row with no sign of congestion.
  unsigned yielding_ = 0;   // Rounds in a row with a standing queue and a tiny window.
  unsigned competing_ = 0;  // Rounds for which the queue is still taken to be somebody else's.
  bool settling_ = false;   // This round's news is of packets from before a deep cut.
};

}  // namespace roceway::congestion
