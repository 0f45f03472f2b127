// TIMELY (Mittal et al., SIGCOMM 2015): a rate that follows the gradient of the round-trip time.
#pragma once

#include "congestion/controller.h"
#include "congestion/least_delay.h"

namespace roceway::congestion {

class Timely final : public Controller {
 public:
  void on_sent(Instant /*now*/, std::size_t /*bytes*/, std::size_t in_flight) noexcept override {
    in_flight_ = std::max(in_flight_, in_flight);
  }
  void on_sample(Instant now, const Sample& sample) noexcept override;
  void on_loss(std::size_t /*bytes*/) noexcept override { lost_ = true; }

 private:
  LeastDelay least_;
  Instant updated_{};
  std::size_t in_flight_ = 0;  // The most bytes in flight since `updated_`.
  Duration previous_{};
  double difference_ = 0;   // The difference between successive round trips, smoothed, in seconds.
  unsigned increases_ = 0;  // Increases of the rate in a row.
  bool lost_ = false;
};

}  // namespace roceway::congestion
