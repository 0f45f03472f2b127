// One direction of one connection: a controller, and the pacer that holds it to its rate.
#pragma once

#include <algorithm>
#include <memory>

#include "base/settings/congestion_control.h"
#include "congestion/controller.h"
#include "congestion/pacer.h"

namespace roceway::congestion {

class Flow {
 public:
  // `packet` is the size of a full packet, and `wall_offset` is as Clock::wall_offset().
  Flow(CongestionControl algorithm, std::size_t packet, Duration wall_offset = {});

  [[nodiscard]] Controller& controller() noexcept { return *controller_; }
  [[nodiscard]] Instant ready_at() const noexcept { return pacer_.ready_at(); }
  [[nodiscard]] bool is_paced() const noexcept { return controller_->rate() < kLineRate; }
  [[nodiscard]] bool competes() const noexcept { return controller_->competes(); }
  [[nodiscard]] std::size_t window() const noexcept { return controller_->window(); }
  [[nodiscard]] bool fits(std::size_t in_flight, std::size_t bytes) const noexcept {
    return in_flight == 0 || in_flight + bytes <= controller_->window();
  }
  // How much to ask for in one read, or to send before asking for an acknowledgement, so that
  // answers come often enough to steer by.
  [[nodiscard]] std::size_t step() const noexcept {
    const double rate = controller_->rate();
    if (rate >= kLineRate) [[likely]] {
      return controller_->window() / 4;
    }
    return static_cast<std::size_t>(rate * in_seconds(Pacer::kSlack));
  }

  void on_sent(Instant now, std::size_t bytes, std::size_t in_flight) noexcept {
    controller_->on_sent(now, bytes, in_flight);
    pacer_.on_sent(now, bytes, controller_->rate());
  }

 private:
  std::unique_ptr<Controller> controller_;
  Pacer pacer_;
};

}  // namespace roceway::congestion
