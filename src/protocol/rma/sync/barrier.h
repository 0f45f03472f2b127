// A barrier among the ranks of one window, by dissemination: in each round, a rank hears of twice
// as many others.
#pragma once

#include <array>
#include <cstdint>

#include "protocol/rma/waiter.h"

namespace roceway::protocol::rma {

// Callers of this class hold the worker's lock.
class Barrier {
 public:
  Barrier(Group& group, Waiter& waiter) noexcept : group_{group}, waiter_{waiter} {}

  // Returns when all ranks have called it.
  void wait();
  [[nodiscard]] bool is_waiting() const noexcept { return waiting_; }
  // Returns false if there is no such round.
  [[nodiscard]] bool on_arrived(std::uint32_t round) noexcept;

 private:
  Group& group_;
  Waiter& waiter_;
  bool waiting_ = false;
  // A count for each round, as another rank may be one barrier ahead.
  std::array<std::uint32_t, 32> arrivals_{};
};

}  // namespace roceway::protocol::rma
