#include "protocol/rma/sync/barrier.h"

namespace roceway::protocol::rma {

void Barrier::wait() {
  const int rank = group_.rank();
  const int size = group_.size();
  waiting_ = true;
  for (std::uint32_t round = 0; std::int64_t{1} << round < size; ++round) {
    const std::int64_t distance = std::int64_t{1} << round;
    group_.send(group_.meet(static_cast<int>((rank + distance) % size)),
                {.what = WindowControl::What::kArrived, .round = round});
    waiter_.wait(group_.meet(static_cast<int>((rank - distance + size) % size)),
                 [&] { return arrivals_[round] != 0; });
    --arrivals_[round];
  }
  waiting_ = false;
}

bool Barrier::on_arrived(std::uint32_t round) noexcept {
  if (round >= arrivals_.size()) return false;
  ++arrivals_[round];
  return true;
}

}  // namespace roceway::protocol::rma
