// The receiving side of one kernel socket.
#pragma once

#include <cstdint>

#include "base/counters/counter.h"
#include "base/os/descriptor.h"
#include "device/engine/udp/socket.h"

namespace roceway::engine {

// recvmsg() takes twice as long as recvfrom(), but only it tells where merged packets end, when
// they came and whether they were marked. While packets are small, none of that is needed, and the
// kernel is told not to merge.
class UdpQueue {
 public:
  static constexpr std::size_t kSmall = 1024;

  UdpQueue(Descriptor descriptor, bool offload, Counter& overflows) noexcept;

  [[nodiscard]] const Descriptor& descriptor() const noexcept { return descriptor_; }
  // The arrival's data lies in `space`, which holds the largest batch.
  [[nodiscard]] bool receive(MutableBytes space, Arrival& arrival) noexcept;
  // Large packets have come or gone.
  void expect_bulk() noexcept {
    small_in_a_row_ = 0;
    if (quiet_) set_quiet(false);
  }
  // A socket of a group never stops merging. The kernel asks any one member whether to merge a
  // flow's packets.
  void keep_merging() noexcept {
    expect_bulk();
    may_be_quiet_ = !can_merge_;
  }

 private:
  void set_quiet(bool quiet) noexcept;
  [[nodiscard]] bool receive_plain(MutableBytes space, Arrival& arrival) noexcept;
  [[nodiscard]] bool receive_with_notes(MutableBytes space, Arrival& arrival) noexcept;

  Descriptor descriptor_;
  Counter* overflows_;
  std::uint64_t small_in_a_row_ = 0;
  std::uint32_t overflows_seen_ = 0;  // The kernel's count of drops, as last read.
  bool can_merge_;
  bool may_be_quiet_ = true;
  bool quiet_ = false;  // Only small packets have come and gone for a while.
};

}  // namespace roceway::engine
