// DCQCN's reaction point (Zhu et al., SIGCOMM 2015): a rate that follows congestion notifications.
#pragma once

#include "congestion/controller.h"

namespace roceway::congestion {

// DCQCN's timers are run when the controller is next called, so an idle flow needs no wake-up.
class Dcqcn final : public Controller {
 public:
  void on_sent(Instant now, std::size_t bytes, std::size_t in_flight) noexcept override;
  void on_notification(Instant now) noexcept override;
  // DCQCN counts on a lossless fabric. A queue that overflows drops the packets that it would mark.
  void on_loss(std::size_t bytes) noexcept override { lost_ += bytes; }

 private:
  void run_timer(Instant now) noexcept;
  void increase() noexcept;

  double target_ = kLineRate;
  double alpha_ = 1;  // The estimate of congestion, as of `notified_`.
  Instant notified_{};
  Instant next_step_{};
  std::size_t bytes_ = 0;  // Bytes sent since the byte counter's last step.
  std::size_t lost_ = 0;   // Bytes lost since the last send.
  unsigned timer_steps_ = 0;
  unsigned byte_steps_ = 0;
};

}  // namespace roceway::congestion
