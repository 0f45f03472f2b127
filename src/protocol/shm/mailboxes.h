// A shorter way for small messages between two ranks of a host that exchange many.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "base/random.h"
#include "protocol/peer/peer.h"
#include "protocol/shm/segment.h"

namespace roceway::protocol {

// Slots and a peer's active messages keep one order. A slot says how many active messages went
// before it, and is taken only when as many have come, and before the next.
class Mailboxes {
 public:
  struct alignas(128) Slot {
    std::atomic<std::uint32_t> number;  // Counts from 1, and is written last.
    std::uint16_t after;
    std::uint16_t size;
    Envelope envelope;
    std::array<std::byte, 108> payload;
  };

  // Gives `peer` a mailbox, if one is left, and returns the record that tells the peer of it.
  [[nodiscard]] std::optional<record::Control> offer(Peer& peer, Random& random);
  // Returns false if the record is malformed. It is no failure if the memory cannot be mapped.
  [[nodiscard]] bool on_offer(Peer& peer, const record::Control& offer);
  // Frees the mailbox of a peer that has ended, and unmaps this rank's mailbox at that peer.
  void release(Peer& peer) noexcept;

  // Returns false if the peer has no mailbox for us, or no room in it.
  [[nodiscard]] bool try_post(const Peer& peer, const Envelope& envelope, Bytes payload) noexcept {
    if (!peer.mailbox_out.is_assigned() || payload.size() > sizeof Slot::payload) return false;
    Outgoing& out = outgoing_[peer.mailbox_out.value()];
    if (out.posted - out.taken == kSlots) [[unlikely]] {
      out.taken = out.ring->taken.load(std::memory_order_acquire);
      if (out.posted - out.taken >= kSlots) return false;
    }
    Slot& slot = out.ring->slots[out.posted % kSlots];
    copy_bytes(slot.payload.data(), payload);
    slot.after = peer.output.messages_sent();
    slot.size = static_cast<std::uint16_t>(payload.size());
    slot.envelope = envelope;
    slot.number.store(++out.posted, std::memory_order_release);
    return true;
  }

  // Hands `take` the slots of `peer` whose turn has come. Returns how many.
  template <typename Take>
  unsigned collect(const Peer& peer, const Take& take) {
    if (!peer.mailbox_in.is_assigned()) return 0;
    Incoming& in = incoming_[peer.mailbox_in.value()];
    // No more than kSlots can have been posted before the next active message.
    for (unsigned count = 0; count < kSlots; ++count) {
      const Slot& slot = in.ring->slots[in.taken % kSlots];
      if (slot.number.load(std::memory_order_acquire) != in.taken + 1 ||
          slot.after != peer.arrivals.value()) {
        return count;
      }
      take(slot);
      in.ring->taken.store(++in.taken, std::memory_order_release);
    }
    return kSlots;
  }
  // The peers that have a mailbox here.
  [[nodiscard]] std::span<Peer* const> senders() const noexcept { return senders_; }

 private:
  static constexpr std::uint32_t kSlots = 64;
  // Incoming mailboxes are few, as every poll looks at each.
  static constexpr std::size_t kMostIncoming = 32;
  static constexpr std::size_t kMostOutgoing = 255;

  struct Ring {
    alignas(128) std::atomic<std::uint32_t> taken;
    std::array<Slot, kSlots> slots;
  };
  struct Incoming {
    Ring* ring = nullptr;  // Null while the mailbox is free.
    std::uint32_t taken = 0;
  };
  struct Outgoing {
    Ring* ring = nullptr;  // Null while the mailbox is free.
    std::uint32_t posted = 0;
    std::uint32_t taken = 0;  // The ring's count, as last read.
    std::unique_ptr<Segment> segment{};
  };

  [[nodiscard]] static Ring* ring_in(const Segment& segment, std::size_t index) noexcept {
    return reinterpret_cast<Ring*>(segment.memory().data()) + index;
  }

  Segment own_;
  std::vector<Incoming> incoming_;
  std::vector<Peer*> senders_;
  std::vector<Outgoing> outgoing_;
};

}  // namespace roceway::protocol
