// The scoreboard of selective repeat, as in TCP with SACK: whether each packet in flight between
// two engines has arrived or is lost, so that only lost packets are sent again.
#pragma once

#include <array>
#include <cstdint>

#include "base/containers/ring.h"
#include "base/time.h"
#include "device/engine/rc/requester/packet_number.h"
#include "wire/ack_extension.h"

namespace roceway::engine {

// A packet is lost once a packet that was sent after it is known to have arrived. Transmissions are
// numbered for that, and the number is called their order. A packet that went twice is no such
// evidence, since either copy may have arrived; a query after it is.
class Scoreboard {
 public:
  enum class State : std::uint8_t {
    kSent,
    kHeld,  // The responder has the packet behind a gap, and may yet drop it.
    kLost,
    kArrived,
  };
  // One PSN: a packet of a send or write, or the response to a read or atomic.
  struct Entry {
    Instant sent{};
    // The order of the transmission that last carried the packet or asked for it.
    std::uint64_t order = 0;
    std::uint16_t size = 0;
    State state = State::kArrived;
    bool fetched = false;
    bool repeated = false;
  };
  struct Losses {
    std::size_t pushed = 0;   // Bytes.
    std::size_t fetched = 0;  // Bytes.
    bool oldest = false;      // The oldest packet is among them.
  };

  explicit Scoreboard(PacketNumber first) noexcept : first_{first}, executed_{first} {}

  [[nodiscard]] const Entry& operator[](PacketNumber number) const noexcept {
    return entries_[number - first_];
  }
  // The responder has carried out all requests before this one.
  [[nodiscard]] PacketNumber executed() const noexcept { return executed_; }
  [[nodiscard]] std::size_t in_flight(bool fetched) const noexcept { return in_flight_[fetched]; }
  [[nodiscard]] bool has_lost() const noexcept { return lost_ != 0; }
  [[nodiscard]] PacketNumber first_lost() noexcept;

  // Is called for every packet that goes out, before on_sent() for its PSNs. Returns its order.
  std::uint64_t start_transmission() noexcept { return ++transmissions_; }
  // `number` is the next new packet, or a packet that was lost.
  void on_sent(Instant now, PacketNumber number, std::size_t size, bool fetched) {
    const bool repeated = number - first_ != entries_.size();
    if (!repeated) entries_.push_back({});
    Entry& entry = at(number);
    entry = {now, transmissions_, static_cast<std::uint16_t>(size), entry.state, fetched, repeated};
    set_state(entry, State::kSent);
  }
  // As on_sent() for `count` new packets of `size` bytes each. Unless they are fetched, each is a
  // transmission of its own, and the next transmission is started.
  void on_sent_new(Instant now, PacketNumber count, std::size_t size, bool fetched) {
    for (PacketNumber i = 0; i < count; ++i) {
      // Field by field: a copy of a whole entry would wait for the stores that have built it.
      Entry& entry = entries_.extend();
      entry.sent = now;
      entry.order = fetched ? transmissions_ : transmissions_++;
      entry.size = static_cast<std::uint16_t>(size);
      entry.state = State::kSent;
      entry.fetched = fetched;
      entry.repeated = false;
    }
    in_flight_[fetched] += count * size;
  }
  // How many of the oldest packets, up to `most`, have gone once and have not been heard of.
  [[nodiscard]] PacketNumber outstanding(PacketNumber most) const noexcept {
    PacketNumber count = 0;
    while (count < most && entries_[count].state == State::kSent && !entries_[count].repeated) {
      ++count;
    }
    return count;
  }
  // The responses for `count` of the outstanding() packets have come.
  void on_responses(PacketNumber count) noexcept;
  // The response `number` has come for the first time.
  [[nodiscard]] Losses on_response(PacketNumber number) noexcept;
  // Takes an answer that acknowledges all packets before `end`, which is not behind executed().
  [[nodiscard]] Losses on_report(PacketNumber end, const wire::AckExtension& report) noexcept;
  void on_executed(PacketNumber end) noexcept;
  // The packet is to go again, through no fault of the network's.
  void on_refused(PacketNumber number) noexcept;
  // Forgets the oldest packets that have arrived, and returns the first that has not.
  PacketNumber retire_arrived() noexcept;
  // Forgets all packets, as none will be sent again.
  void clear() noexcept;

 private:
  Entry& at(PacketNumber number) noexcept { return entries_[number - first_]; }
  [[nodiscard]] PacketNumber end() const noexcept { return first_ + entries_.size(); }
  void set_state(Entry& entry, State state) noexcept {
    if (entry.state == State::kSent) in_flight_[entry.fetched] -= entry.size;
    if (entry.state == State::kLost) --lost_;
    entry.state = state;
    if (state == State::kSent) in_flight_[entry.fetched] += entry.size;
    if (state == State::kLost) ++lost_;
  }
  // The order that the arrival of `number` vouches for, or 0.
  [[nodiscard]] std::uint64_t evidence(PacketNumber number) const noexcept;
  // Marks as lost those packets in the range that went no later than the transmission `order`.
  void mark_lost(PacketNumber from, PacketNumber to, std::uint64_t order, Losses& losses) noexcept;

  Ring<Entry> entries_;
  PacketNumber first_;
  PacketNumber executed_;
  PacketNumber lost_from_ = 0;  // No packet before this one is lost.
  PacketNumber next_response_ = 0;
  std::uint64_t response_order_ = 0;  // The order of the response before `next_response_`.
  std::uint64_t transmissions_ = 0;
  std::size_t lost_ = 0;
  std::array<std::size_t, 2> in_flight_{};
};

}  // namespace roceway::engine
