// The default controller: Swift, and CUBIC for as long as another flow keeps the queue full.
#pragma once

#include <optional>

#include "congestion/controller.h"
#include "congestion/controllers/cubic.h"
#include "congestion/controllers/swift.h"
#include "congestion/least_delay.h"

namespace roceway::congestion {

// A flow that heeds delay gets nothing beside one that heeds only loss. So, as in Copa (Arun and
// Balakrishnan, NSDI 2018), a queue that does not drain when the flow gives way switches the flow
// to a competitive mode. Our own flows would then keep each other in that mode. So all of them give
// way at the same times of the wall clock, and leave the mode if the queue drains.
class Automatic final : public Controller {
 public:
  Automatic(std::size_t packet, Duration wall_offset) noexcept
      : packet_{static_cast<double>(packet)}, wall_offset_{wall_offset} {}

  void on_sent(Instant now, std::size_t bytes, std::size_t in_flight) noexcept override;
  void on_sample(Instant now, const Sample& sample) noexcept override;
  void on_notification(Instant /*now*/) noexcept override { tally_.marked = true; }
  void on_loss(std::size_t bytes) noexcept override { tally_.lost += bytes; }
  [[nodiscard]] bool competes() const noexcept override { return mode_ != Mode::kYielding; }

 private:
  enum class Mode : std::uint8_t {
    kYielding,   // Swift's window holds.
    kCompeting,  // CUBIC's window holds.
    kChecking,   // The window is one packet, to see whether the other flow is still there.
  };
  // What has been seen in the round trip that is under way.
  struct Tally {
    Instant start{};
    Duration least = Duration::max();  // The least delay in the fabric.
    std::size_t most_in_flight = 0;
    std::size_t lost = 0;
    bool marked = false;
  };

  void end_round(Instant now, Duration round_trip) noexcept;
  void yield(Instant now, const Round& round) noexcept;
  void start_competing(Instant now) noexcept;
  void compete(Instant now, const Round& round) noexcept;
  void check(Instant now, const Round& round) noexcept;

  double packet_;
  Duration wall_offset_;
  LeastDelay path_;
  Tally tally_;
  Swift swift_;
  Cubic cubic_;
  Mode mode_ = Mode::kYielding;
  unsigned rounds_ = 0;  // The rounds that count towards leaving the mode.
  // A limit on CUBIC's window. It doubles each round after a check, as a burst would overflow the
  // queue.
  double ceiling_ = 0;
  Duration longest_queue_{};  // Since the last check.
  Instant check_at_{};
};

}  // namespace roceway::congestion
