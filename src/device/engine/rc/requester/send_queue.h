// A requester's work requests, from their posting to their completion, and how far their packets
// have been sent and acknowledged. It knows nothing of windows, timers or loss.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/containers/ring.h"
#include "base/time.h"
#include "device/engine/key_table.h"
#include "device/engine/rc/attributes.h"
#include "device/engine/rc/requester/packet_number.h"
#include "device/engine/rc/room.h"
#include "device/work.h"
#include "wire/packet.h"

namespace roceway::engine {

class SendQueue {
 public:
  struct Work {
    device::SendRequest request;
    // What is wrong with the request. It is reported once the request is the oldest.
    device::CompletionStatus fault = device::CompletionStatus::kOk;
    bool is_message = false;  // The request was posted by RcQueuePair::post_message().
    PacketNumber first = 0;
    PacketNumber end = 0;
    // The charge() of all sends and writes ever posted before this request.
    std::uint64_t charge_before = 0;
    Instant sent{};  // When the last packet went, if it went just once.

    // Whether the request is a read or an atomic, whose packets are responses.
    [[nodiscard]] bool fetches() const noexcept { return request.kind >= device::WorkKind::kRead; }
  };

  SendQueue(const QueuePairAttributes& attributes, Psn first, const KeyTable& keys,
            Ring<device::Completion>& completions) noexcept;

  void post(const device::SendRequest& request, bool is_message);
  // The next `count` packets of current() have been sent, or asked for.
  void on_sent(Instant now, PacketNumber count) noexcept;
  // All packets before `unacked` are acknowledged. It lies in the oldest request, or is its end.
  void acknowledge(PacketNumber unacked);
  // Makes the oldest packet that is not acknowledged the next to send.
  void rewind() noexcept;
  // Completes the oldest request with `status`, and the others as flushed.
  void fail(device::CompletionStatus status);

  [[nodiscard]] bool failed() const noexcept { return state_ != State::kReady; }
  [[nodiscard]] std::size_t size() const noexcept { return works_.size(); }
  // The sends of which some packet has never gone.
  [[nodiscard]] std::size_t unsent() const noexcept { return unsent_; }
  // The requests of which every packet is in flight or acknowledged.
  [[nodiscard]] std::size_t fully_sent() const noexcept { return cursor_; }

  // unacked() <= next() <= highest() <= end().
  [[nodiscard]] PacketNumber unacked() const noexcept { return unacked_; }
  [[nodiscard]] PacketNumber next() const noexcept { return next_; }
  [[nodiscard]] PacketNumber highest() const noexcept { return highest_; }
  [[nodiscard]] PacketNumber end() const noexcept { return end_; }
  [[nodiscard]] PacketNumber in_flight() const noexcept { return next_ - unacked_; }
  // The number with this PSN that is nearest to unacked().
  [[nodiscard]] PacketNumber number_of(Psn psn) const noexcept {
    return unacked_ + static_cast<PacketNumber>(std::int64_t{psn.since(Psn{unacked_})});
  }

  [[nodiscard]] const Work& oldest() const noexcept { return works_.front(); }
  // The request that next() lies in. There is one unless next() is end().
  [[nodiscard]] const Work& current() const noexcept { return works_[cursor_]; }
  // The request of a packet that is in flight.
  [[nodiscard]] const Work& work_of(PacketNumber packet) const noexcept;

  // The charge() of all sends and writes before unacked(), before next(), and up to the end of
  // current().
  [[nodiscard]] std::uint64_t charge_acknowledged() const noexcept {
    return charge_up_to(0, unacked_);
  }
  [[nodiscard]] std::uint64_t charge_sent() const noexcept { return charge_up_to(cursor_, next_); }
  [[nodiscard]] std::uint64_t charge_with_current() const noexcept {
    return charge_up_to(cursor_ + 1, current().end);
  }

  // The part of a request's buffer that `count` packets from `first` on carry.
  [[nodiscard]] MutableBytes part(const Work& work, PacketNumber first,
                                  PacketNumber count = 1) const noexcept {
    const MutableBytes rest = work.request.buffer.subspan((first - work.first) * mtu_);
    return rest.first(std::min<std::size_t>(rest.size(), count * mtu_));
  }
  // Whether `target`, a part of a read's buffer, is still registered. Nothing is pinned, so the
  // memory may have another use by the time that a response comes.
  [[nodiscard]] bool is_writable(const Work& work, Bytes target) const noexcept {
    return keys_.covers(work.request.lkey, target, device::Access::kLocalWrite);
  }
  // Makes the request packet that carries, or asks for, `data`, which is the part() from `first`
  // on.
  void make_packet(const Work& work, PacketNumber first, Bytes data,
                   wire::Packet& packet) const noexcept;

 private:
  enum class State : std::uint8_t {
    kReady,
    kError,
    kErrorReported,  // By the one completion of the kind kFailure that stands for all messages.
  };

  [[nodiscard]] device::CompletionStatus check(const device::SendRequest& request) const noexcept;
  void complete_oldest(device::CompletionStatus status);
  // `packet` lies in the request at `index`, or is `end_`.
  [[nodiscard]] std::uint64_t charge_up_to(std::size_t index, PacketNumber packet) const noexcept {
    if (index == works_.size()) return charge_posted_;
    const Work& work = works_[index];
    return work.charge_before + (work.fetches() ? 0 : (packet - work.first) * charge(mtu_));
  }

  const KeyTable& keys_;
  Ring<device::Completion>& completions_;
  Qpn local_;
  Qpn remote_;
  std::uint32_t mtu_;
  State state_ = State::kReady;
  Ring<Work> works_;
  std::size_t cursor_ = 0;  // The index of the request that `next_` lies in.
  PacketNumber unacked_;    // Every packet before this one is acknowledged.
  PacketNumber next_;       // The next packet to send.
  PacketNumber highest_;    // No packet from this one on was ever sent.
  PacketNumber end_;        // The first packet of the next request to be posted.
  std::uint64_t charge_posted_ = 0;
  std::size_t unsent_ = 0;
};

}  // namespace roceway::engine
