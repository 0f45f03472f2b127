// The one-sided records that go to one peer, for all windows, and the replies that come back.
#pragma once

#include "protocol/outbox.h"
#include "protocol/rma/access.h"
#include "protocol/rma/byte_queue.h"

namespace roceway::protocol::rma {

struct Refused;

// What is added goes at the outbox's next flush, in the same messages as all else for the peer.
class PeerQueues : public Link<Refused> {
 public:
  PeerQueues(Peer& peer, Outbox& outbox, Accesses& accesses, ByteQueue::Blocks& blocks,
             Counters& counters) noexcept
      : peer_{peer}, outbox_{outbox}, accesses_{accesses}, counters_{counters}, data_{blocks} {}

  [[nodiscard]] Peer& peer() const noexcept { return peer_; }

  void add(const WindowControl& control);
  void add(Access& access) noexcept;
  void flush() noexcept { outbox_.flush(peer_); }
  // Whether the accesses that were added since the last active message would fill one.
  [[nodiscard]] bool full() const noexcept { return added_bytes_ >= peer_.endpoints().max_message; }

  // Applies a fragment from the peer, which the caller has checked against the window, and queues
  // the answer.
  void apply(const Operation& operation, const Run& run, Bytes operand, Fragment::Answer answer);
  // Returns false if no access waits for the reply.
  [[nodiscard]] bool on_reply(const Reply& reply, Bytes data) noexcept;

  // Fills `out` up to the size of an active message, for the outbox. Returns whether more is left.
  [[nodiscard]] bool pack(Writer& out) noexcept;

  // The accesses that Rdma has yet to post to the transport.
  [[nodiscard]] List<Access>& unposted() noexcept { return unposted_; }

 private:
  [[nodiscard]] bool may_pack(const Access* access) const noexcept;
  void pack_fragment(Access& access, Writer& out, std::size_t room) noexcept;
  [[nodiscard]] bool has_output() const noexcept;
  void notify_outbox() noexcept;

  Peer& peer_;
  Outbox& outbox_;
  Accesses& accesses_;
  Counters& counters_;
  Ring<WindowControl> controls_;

  // The accesses of which this rank is the origin.
  List<Access> unsent_;  // The first of them may be partly sent.
  List<Access> unposted_;
  List<Access> awaiting_data_;
  List<Access> awaiting_applied_;
  std::size_t added_bytes_ = 0;
  std::size_t data_awaited_ = 0;

  // The answers that this rank owes as the target.
  ByteQueue data_;
  std::uint32_t applied_ = 0;
};

}  // namespace roceway::protocol::rma
