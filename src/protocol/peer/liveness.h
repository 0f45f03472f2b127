// Whether this rank depends on a peer, and whether the peer is still there.
#pragma once

#include <cstdint>

namespace roceway::protocol {

// Senders and receivers count their open requests here. From those counts and the facts below,
// Peers decides whether to check on the peer, and whether its loss ends the job.
class Liveness {
 public:
  // Requests that cannot finish without the peer. A request for credit counts as a send, and a
  // one-sided access as a receive.
  void add_send() noexcept { ++open_sends_; }
  void remove_send() noexcept { --open_sends_; }
  void add_receive() noexcept { ++open_receives_; }
  void remove_receive() noexcept { --open_receives_; }
  [[nodiscard]] std::uint32_t open_sends() const noexcept { return open_sends_; }
  [[nodiscard]] std::uint32_t open_receives() const noexcept { return open_receives_; }
  [[nodiscard]] bool has_open_requests() const noexcept {
    return open_sends_ + open_receives_ != 0;
  }

  // Whether a probe or a window has waited for the peer since its last check.
  [[nodiscard]] bool is_watched() const noexcept { return watched_; }
  void set_watched(bool watched) noexcept { watched_ = watched; }

  // The three facts below never change back.
  // Nothing more can be sent to a peer that has failed.
  [[nodiscard]] bool failed() const noexcept { return failed_; }
  void on_failure() noexcept { failed_ = true; }
  // A peer that has said goodbye posts no more receives, and may end at any time.
  [[nodiscard]] bool said_goodbye() const noexcept { return said_goodbye_; }
  void on_goodbye() noexcept { said_goodbye_ = true; }
  // Whether a monitor message has gone to the peer or come from it.
  [[nodiscard]] bool is_monitored() const noexcept { return monitored_; }
  void on_monitor_message() noexcept { monitored_ = true; }

 private:
  std::uint32_t open_sends_ = 0;
  std::uint32_t open_receives_ = 0;
  bool watched_ = false;
  bool failed_ = false;
  bool said_goodbye_ = false;
  bool monitored_ = false;
};

}  // namespace roceway::protocol
