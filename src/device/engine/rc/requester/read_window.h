// Flow control of a requester's reads and atomics: no more are in flight than the peer serves at
// once, and their responses fit this end's share of its own socket buffer.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/containers/ring.h"
#include "congestion/flow.h"
#include "device/engine/rc/attributes.h"
#include "device/engine/rc/requester/send_queue.h"

namespace roceway::engine {

class ReadWindow {
 public:
  // `max_reads` is what the peer says that it serves at once.
  ReadWindow(const QueuePairAttributes& attributes, std::uint8_t max_reads) noexcept;

  // Whether every response has come that was asked for.
  [[nodiscard]] bool empty() const noexcept { return ends_.empty(); }

  // The most responses that congestion control lets one request ask an engine for.
  [[nodiscard]] PacketNumber largest_request(const congestion::Flow& inbound,
                                             std::uint32_t packets_allowed) const noexcept;
  // How many responses to the current request of `queue` to ask for now, or 0 if it must wait.
  // `largest` is from largest_request(), and `in_transit` from SendWindow.
  [[nodiscard]] PacketNumber next_count(const SendQueue& queue, PacketNumber largest,
                                        std::uint32_t in_transit) const noexcept;
  // Whether responses that are more than a window back may still lie unread in the socket. A
  // request says so by its solicited bit, so that the responder leaves their lent pages alone.
  [[nodiscard]] bool may_have_unread(PacketNumber unacked) const noexcept {
    return reserved_ > window_ || unacked < last_early_response_;
  }

  // A request is about to ask for `size` bytes, whose responses end before `end`.
  void on_request(PacketNumber end, std::size_t size) {
    reserved_ += charge_of(size);
    ends_.push_back(end);
  }
  // Responses with so much charge() have been read from the socket.
  void on_responses(std::uint32_t charged) noexcept { reserved_ -= std::min(reserved_, charged); }
  // The response `number` has overtaken one that may still be on its way.
  void on_early_response(PacketNumber number) noexcept {
    last_early_response_ = std::max(last_early_response_, number);
  }
  void on_acknowledged(PacketNumber unacked) noexcept {
    while (!ends_.empty() && ends_.front() <= unacked) {
      ends_.pop_front();
      if (ends_.empty()) reserved_ = 0;
    }
  }
  // No response is awaited any more.
  void clear() noexcept {
    ends_.clear();
    reserved_ = 0;
  }

 private:
  [[nodiscard]] std::uint32_t charge_of(std::size_t size) const noexcept {
    return static_cast<std::uint32_t>(charge_of_message(size, mtu_));
  }

  std::uint32_t mtu_;
  std::uint32_t window_;
  std::uint32_t reserved_ = 0;  // The part of the window that awaited responses take.
  std::uint8_t max_reads_;
  bool extended_;
  Ring<PacketNumber> ends_;  // The end of each request in flight.
  PacketNumber last_early_response_ = 0;
};

}  // namespace roceway::engine
