// A requester's state of loss recovery opposite a verbs peer, which drops all packets behind a gap.
#pragma once

#include <cstdint>

#include "congestion/loss_window.h"

namespace roceway::engine {

class GoBackN {
 public:
  // How many packets may be in flight. The window stays wide open until on_go_back().
  [[nodiscard]] std::uint32_t window() const noexcept { return window_.packets(); }
  // Whether the requester has gone back, and nothing has been acknowledged since. Every packet
  // behind a lost one tells of the same loss, so such news is then ignored.
  [[nodiscard]] bool is_recovering() const noexcept { return recovering_; }

  void on_acknowledged(std::uint32_t packets) noexcept {
    window_.on_delivered(packets);
    recovering_ = false;
  }
  void on_go_back() noexcept {
    window_.on_congestion();
    recovering_ = true;
  }

 private:
  congestion::LossWindow window_;
  bool recovering_ = false;
};

}  // namespace roceway::engine
