// Contiguous puts and gets that need nothing of the target's processor: RDMA writes and reads
// between hosts, and the kernel's single copy within one.
#pragma once

#include <utility>

#include "protocol/rma/peer_queues.h"

namespace roceway::protocol::rma {

class Rdma {
 public:
  Rdma(const Iface& network, Peers& peers, Accesses& accesses, Counters& counters) noexcept
      : network_{network}, peers_{peers}, accesses_{accesses}, counters_{counters} {}

  // `region` contains the access's target. Returns false if the access has to go in messages.
  [[nodiscard]] bool start(Access& access, const Region& region) noexcept;
  // Posts what the transport had refused, and finishes what has ended. Returns the number of
  // events.
  unsigned progress() noexcept { return idle() ? 0 : advance(); }

  // Adds the finished single copies to `rma_direct`. Only the program's threads call it: the keeper
  // may finish a copy, but must not write that counter, in which unlocked accesses count too.
  void count_copies() noexcept { counters_.rma_direct += std::exchange(uncounted_copies_, 0); }

  [[nodiscard]] bool idle() const noexcept { return open_ == 0; }
  // Copies within a host move on only when polled.
  [[nodiscard]] bool needs_polling() const noexcept { return open_local_ != 0 || !ended_.empty(); }

 private:
  [[nodiscard]] bool prepare(Access& access, const Region& region) noexcept;
  unsigned advance() noexcept;
  unsigned post_all(PeerQueues& queues) noexcept;
  // Returns false if the transport has no room for all of the access.
  [[nodiscard]] bool post(Access& access) noexcept;
  [[nodiscard]] ucs_status_t post_piece(Access& access, std::size_t size) const noexcept;
  void finish(Access& access) noexcept;

  const Iface& network_;
  Peers& peers_;
  Accesses& accesses_;
  Counters& counters_;
  List<PeerQueues, Refused> refused_;
  List<Access> ended_;
  std::size_t open_ = 0;
  std::size_t open_local_ = 0;
  std::uint64_t uncounted_copies_ = 0;
};

}  // namespace roceway::protocol::rma
