// Divides the room for incoming datagrams on one device among the peers that are sending now.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "endpoint/ud/stream_sender.h"
#include "wire/numbers.h"

namespace roceway::endpoint {

// A sender's credit starts small, and grows when it runs short. An engine opens further queues to
// make room for more credit. Where the room cannot grow, all senders get the same fraction of what
// they want.
class DatagramCredits {
 public:
  // One peer's share of the credits.
  class Share {
   public:
    Share() = default;
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { leave(); }

    // Called for each numbered datagram. `weight` is the room that a full datagram takes, and
    // `exhausted` is the credit that its sender has run out of, if any.
    void on_datagram(DatagramCredits& room, std::uint32_t weight, std::uint8_t exhausted) {
      if (!sending_ || &room != room_ || weight != weight_) join(room, weight);
      if (exhausted >= credit() && exhausted < kMostCredit) widen();
    }
    // The peer has stopped sending. It keeps its queue, and is offered what is to be had there.
    void leave() noexcept;

    // How many datagrams the peer may have in flight.
    [[nodiscard]] std::uint8_t credit() const noexcept;
    // The queue to which the peer is to send on the device of `room`, or 0 for the queue pair's
    // own.
    [[nodiscard]] Qpn qpn(const DatagramCredits& room) const noexcept {
      return &room == room_ ? room.queues_[queue_].qpn : Qpn{};
    }

   private:
    static constexpr std::uint8_t kFirstWanted = 8;

    void join(DatagramCredits& room, std::uint32_t weight) noexcept;
    void widen();
    [[nodiscard]] std::size_t demand() const noexcept { return std::size_t{wanted_} * weight_; }

    DatagramCredits* room_ = nullptr;
    std::uint32_t weight_ = 0;
    std::uint8_t queue_ = 0;
    std::uint8_t wanted_ = kFirstWanted;
    bool sending_ = false;  // The peer's demand is counted in its queue.
  };

  struct Queue {
    Qpn qpn{};
    std::size_t size = 0;
    std::size_t demand = 0;  // The sum over the queue's senders.
  };
  using Opener = std::function<std::optional<Queue>()>;

  DatagramCredits(std::size_t first_size, Opener open)
      : queues_{{Qpn{}, first_size}}, open_{std::move(open)} {}

 private:
  // The queue for a sender that now uses `current`.
  [[nodiscard]] std::uint8_t choose(std::uint8_t current, std::size_t demand);

  std::vector<Queue> queues_;
  Opener open_;
};

}  // namespace roceway::endpoint
