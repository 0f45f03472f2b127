// Which acknowledgements a requester has asked for, and which it has yet to ask for. It asks by a
// bit in a request packet, or, opposite an engine, by a query: a small packet that only asks.
#pragma once

#include <cstdint>
#include <utility>

#include "device/engine/rc/requester/send_queue.h"

namespace roceway::engine {

class AckRequests {
 public:
  explicit AckRequests(PacketNumber first) noexcept : asked_up_to_{first} {}

  // What `queue` has sent since the last packet that asked, or that was acknowledged.
  [[nodiscard]] PacketNumber packets_unasked(const SendQueue& queue) const noexcept {
    return queue.next() - asked_up_to_;
  }
  [[nodiscard]] std::uint64_t charge_unasked(const SendQueue& queue) const noexcept {
    return queue.charge_sent() - charge_asked_up_to_;
  }
  // Whether the packet before `next` is the last of those that want_all() has covered.
  [[nodiscard]] bool is_wanted_at(PacketNumber next) const noexcept {
    return next == wanted_up_to_;
  }
  [[nodiscard]] bool is_query_due() const noexcept { return query_wanted_ || repair_unconfirmed_; }

  // All that is posted is to be acknowledged at once. If it has all gone without asking, that takes
  // a query.
  void want_all(const SendQueue& queue, bool can_query) noexcept {
    wanted_up_to_ = queue.end();
    if (can_query && queue.next() == queue.end() && asked_up_to_ < queue.end()) want_query();
  }
  void want_query() noexcept { query_wanted_ = true; }

  // A packet has been sent again. With `confirm`, the next request or else a query is to ask, as
  // nothing else would show the packet to be lost once more.
  void on_repair(bool confirm) noexcept { repair_unconfirmed_ = confirm; }
  // `queue` has just sent the request `packet`, which is made to ask if it follows such a repair.
  void on_request(const SendQueue& queue, wire::Packet& packet) noexcept {
    packet.ack_request |= std::exchange(repair_unconfirmed_, false);
    if (packet.ack_request) on_asked(queue);
  }
  void on_query(const SendQueue& queue) noexcept {
    cancel_query();
    on_asked(queue);
  }
  void on_acknowledged(const SendQueue& queue) noexcept {
    if (asked_up_to_ >= queue.unacked()) return;
    asked_up_to_ = queue.unacked();
    charge_asked_up_to_ = queue.charge_acknowledged();
  }
  void on_rewound(const SendQueue& queue) noexcept {
    on_asked(queue);
    wanted_up_to_ = queue.end();
  }
  void cancel_query() noexcept { query_wanted_ = repair_unconfirmed_ = false; }

 private:
  void on_asked(const SendQueue& queue) noexcept {
    asked_up_to_ = queue.next();
    charge_asked_up_to_ = queue.charge_sent();
  }

  // An acknowledgement of the packets before this one has been asked for, or has come.
  PacketNumber asked_up_to_;
  std::uint64_t charge_asked_up_to_ = 0;
  PacketNumber wanted_up_to_ = 0;
  // Two reasons for a query, which can hold together. A request packet meets only the second.
  bool query_wanted_ = false;
  bool repair_unconfirmed_ = false;
};

}  // namespace roceway::engine
