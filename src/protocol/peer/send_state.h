// What the Sender keeps for one peer.
#pragma once

#include <cstdint>
#include <utility>

#include "base/time.h"
#include "protocol/eager/send_credit.h"

namespace roceway::protocol {

class SendState {
 public:
  // The program's messages to the peer are numbered from 0. The numbers wrap.
  [[nodiscard]] std::uint32_t take_serial() noexcept { return next_serial_++; }
  [[nodiscard]] std::uint32_t next_serial() const noexcept { return next_serial_; }

  [[nodiscard]] SendCredit& credit() noexcept { return credit_; }
  [[nodiscard]] const SendCredit& credit() const noexcept { return credit_; }
  // Whether a send waits for credit. All later sends then wait behind it.
  [[nodiscard]] bool has_pending() const noexcept { return has_pending_; }
  void on_send_pending() noexcept { has_pending_ = true; }
  void on_pending_drained() noexcept { has_pending_ = false; }

  // A burst is a run of nonblocking sends with no poll in between. `poll` is the count of polls.
  void start_burst(std::uint32_t poll, Instant now) noexcept {
    burst_poll_ = poll;
    burst_time_ = now;
  }
  [[nodiscard]] bool is_in_burst(std::uint32_t poll) const noexcept { return burst_poll_ == poll; }
  // Returns the time since the burst was started or last extended.
  Duration extend_burst(Instant now) noexcept { return now - std::exchange(burst_time_, now); }

 private:
  Instant burst_time_{};
  std::uint32_t burst_poll_ = ~0U;
  std::uint32_t next_serial_ = 0;
  [[no_unique_address]] SendCredit credit_;  // Its tail padding holds `has_pending_`.
  bool has_pending_ = false;
};

}  // namespace roceway::protocol
