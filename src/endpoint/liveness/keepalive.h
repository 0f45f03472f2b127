// Follows the checks by which the layer above says that it waits for an idle peer.
#pragma once

#include <utility>

namespace roceway::endpoint {

class Keepalive {
 public:
  // Whether a check waits for a sign of life.
  [[nodiscard]] bool pending() const noexcept { return pending_; }
  void on_heard() noexcept { heard_ = true; }
  // Returns whether the peer is to be pinged: it has been silent since the last check, and no ping
  // is pending.
  [[nodiscard]] bool check() noexcept {
    if (std::exchange(heard_, false) || pending_) return false;
    pending_ = true;
    return true;
  }
  void on_tick() noexcept {
    if (pending_ && heard_) pending_ = heard_ = false;
  }

 private:
  bool heard_ = false;
  bool pending_ = false;
};

}  // namespace roceway::endpoint
