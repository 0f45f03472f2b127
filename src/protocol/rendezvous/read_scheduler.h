// Reads large messages out of their senders' memory, in chunks, under one budget for all peers.
#pragma once

#include "base/containers/pool.h"
#include "base/counters/counters.h"
#include "congestion/admission.h"
#include "protocol/peer/peer.h"
#include "protocol/rendezvous/registrar.h"

namespace roceway::protocol {

// The budget keeps many senders from flooding one receiver. Peers take turns at it, a chunk
// each. Reads within the host cross no switch, and have a fixed budget of their own.
class ReadScheduler {
 public:
  ReadScheduler(const Iface& network, const Registrar& registrar, const Clock& clock,
                std::size_t budget, Counters& counters) noexcept
      : component_{network.component()},
        registrar_{registrar},
        clock_{clock},
        counters_{counters},
        local_budget_{budget},
        admission_{budget},
        largest_chunk_{std::min(kLargestChunk, network.attributes().cap.get.max_zcopy)} {}

  // Whether a message whose RTS has `flags` can be read into `receive`.
  [[nodiscard]] static bool can_read(const Receive& receive, std::uint8_t flags) noexcept;
  void add(Receive& receive) noexcept;
  // Starts the reads that the budget allows. Returns how many.
  unsigned run() noexcept {
    return (network_.peers.empty() ? 0 : start_reads(network_)) +
           (local_.peers.empty() ? 0 : start_reads(local_));
  }
  // The next receive whose reads have ended, or null. If its stage is kReadFailed, its data must
  // come through the pipeline.
  [[nodiscard]] Receive* poll_ended() noexcept { return static_cast<Receive*>(ended_.pop_front()); }
  // Frees the part of the budget that is taken by peers from which nothing has come since the last
  // sweep, as a peer that is stopped must not delay the others.
  void sweep() noexcept;
  [[nodiscard]] bool reading() const noexcept { return !reading_.empty(); }
  // Reads within a host move on only when polled.
  [[nodiscard]] bool needs_polling() const noexcept { return local_reads_ != 0 || !ended_.empty(); }

 private:
  static constexpr std::size_t kLargestChunk = std::size_t{1} << 20;
  static constexpr std::size_t kPage = 4096;

  struct Read : uct_completion_t, Link<Read> {
    ReadScheduler* read_scheduler = nullptr;
    Receive* receive = nullptr;
    std::size_t size = 0;
    congestion::Admission::Sample sample;
  };
  struct Queue {
    List<Peer, Reading> peers;
    std::size_t in_flight = 0;
  };

  [[nodiscard]] Queue& queue_of(const Peer& peer) noexcept {
    return peer.endpoints().local ? local_ : network_;
  }
  unsigned start_reads(Queue& queue) noexcept;
  // Returns false if the transport has no room.
  [[nodiscard]] bool start_read(Receive& receive, std::size_t most) noexcept;
  [[nodiscard]] bool prepare(Receive& receive) noexcept;
  void on_read(Read& read) noexcept;
  void end_if_idle(Receive& receive) noexcept;

  uct_component_h component_;
  const Registrar& registrar_;
  const Clock& clock_;
  Counters& counters_;
  const std::size_t local_budget_;
  congestion::Admission admission_;
  std::size_t largest_chunk_;
  std::size_t local_reads_ = 0;
  Queue network_;
  Queue local_;
  List<Request> ended_;
  Pool<Read> reads_;
  List<Read> reading_;
};

}  // namespace roceway::protocol
