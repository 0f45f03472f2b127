// Reads large messages out of their senders' memory, in chunks, under one budget for all peers.
#pragma once

#include "base/pool.h"
#include "protocol/ledger.h"

namespace roceway::protocol {

// The budget keeps many senders from flooding one receiver. Peers take turns at it.
class Puller {
 public:
  explicit Puller(Ledger& ledger) noexcept
      : ledger_{ledger},
        chunk_size_{std::min({kLargestChunk, ledger.settings.read_budget / 4,
                              ledger.lanes.network().attributes().cap.get.max_zcopy})} {}

  // Whether a message that was announced with `flags` can be read into `receive`.
  [[nodiscard]] static bool can_pull(const Receive& receive, std::uint8_t flags) noexcept;
  void add(Receive& receive) noexcept;
  // Starts the reads that the budget allows. Returns how many.
  unsigned run() noexcept { return pulling_.empty() ? 0 : start_reads(); }
  // The next receive whose reads have ended. If `read_failed` is set, its data must come otherwise.
  [[nodiscard]] Receive* poll_ended() noexcept { return static_cast<Receive*>(ended_.pop_front()); }
  // Frees the part of the budget that is held by peers from which nothing has come since the last
  // sweep, as one that is stopped must not hold up the others.
  void sweep() noexcept;
  // Reads within a host move on only when polled.
  [[nodiscard]] bool needs_polling() const noexcept { return local_reads_ != 0 || !ended_.empty(); }

 private:
  static constexpr std::size_t kLargestChunk = std::size_t{1} << 20;

  struct Read : uct_completion_t, Link<Read> {
    Puller* puller = nullptr;
    Receive* receive = nullptr;
    std::size_t size = 0;
  };

  unsigned start_reads() noexcept;
  // Returns false if the transport has no room.
  [[nodiscard]] bool start_read(Receive& receive) noexcept;
  [[nodiscard]] bool prepare(Receive& receive) noexcept;
  void on_read(Read& read) noexcept;
  void settle(Receive& receive) noexcept;

  Ledger& ledger_;
  std::size_t chunk_size_;
  std::size_t in_flight_ = 0;
  std::size_t local_reads_ = 0;
  List<Peer, Pulling> pulling_;
  List<Request> ended_;
  Pool<Read> reads_;
  List<Read> reading_;
};

}  // namespace roceway::protocol
