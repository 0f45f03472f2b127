// The receiving side: matching, and getting a matched message's data into its buffer.
#pragma once

#include "protocol/completions.h"
#include "protocol/eager/credit_manager.h"
#include "protocol/eager/eager_buffers.h"
#include "protocol/eager/read_ahead.h"
#include "protocol/match/posted_receives.h"
#include "protocol/match/unexpected_messages.h"
#include "protocol/outbox.h"
#include "protocol/rendezvous/read_scheduler.h"

namespace roceway::protocol {

using MessageId = UnexpectedMessages::Id;

// An eager message that comes in fragments, or in the pieces of its packets. It goes straight into
// a receive that was posted when its header came. Otherwise nothing matches it until it is whole,
// and no later message of its sender can pass it.
struct Reassembly {
  Message message;
  std::size_t missing = 0;  // Bytes.
  Receive* receive = nullptr;
  Chain::Filler filler{};  // Takes the fragments if there is no `receive`.
};

class Receiver {
 public:
  Receiver(Peers& peers, Outbox& outbox, Completions& completions, CreditPool& pool,
           CreditManager& credit_manager, ReadScheduler& reads, BlockPool& blocks,
           Counters& counters) noexcept
      : peers_{peers},
        outbox_{outbox},
        completions_{completions},
        credit_manager_{credit_manager},
        reads_{reads},
        counters_{counters},
        buffers_{blocks, counters},
        read_ahead_{peers, pool, buffers_, unexpected_, pipeline_} {}

  // Claims and returns the oldest unexpected message that `receive` matches, which the caller then
  // passes to receive(). If there is none, it posts the receive and returns kNone.
  [[nodiscard]] MessageId match_or_post(Receive& receive);
  void receive(Receive& receive, MessageId claimed);
  // Takes back a posted receive. Returns false if the receive has matched already.
  [[nodiscard]] bool cancel(Receive& receive) noexcept;
  // Drops the program's messages of a communicator that is gone.
  void drop_context(std::uint32_t context);

  [[nodiscard]] UnexpectedMessages& unexpected() noexcept { return unexpected_; }
  [[nodiscard]] const UnexpectedMessages& unexpected() const noexcept { return unexpected_; }
  [[nodiscard]] const PostedReceives& posted() const noexcept { return posted_; }

  // Takes an eager message with its `payload`, or an RTS with none.
  void on_message(Message& message, Bytes payload);
  // `request` is the header of a cancellation, of the send with that `handle` and `serial`.
  void on_cancel(const Message& request, std::uint32_t handle, std::uint32_t serial);
  // Starts a reassembly. Returns false if no message of that size comes in fragments.
  [[nodiscard]] bool on_first_fragment(Message& message);
  // Returns false if the peer has no reassembly that misses so much.
  [[nodiscard]] bool on_fragment(Peer& peer, Bytes data);
  // Takes a pipelined fragment. Returns false if `handle` names no receive that misses so much.
  [[nodiscard]] bool on_data(Peer& peer, std::uint32_t handle, Bytes data);
  void on_goodbye(Peer& peer) noexcept;

  // Starts reads, and finishes the receives whose reads have ended. Returns the number of events.
  unsigned progress();
  // Whether the data of any rendezvous is on its way.
  [[nodiscard]] bool is_transferring() const noexcept {
    return reads_.reading() || pipeline_.any();
  }
  // Keeps senders that are stopped from delaying the rendezvous of others.
  void sweep();

 private:
  // Takes the posted receive that `message` matches, if any, and binds it to the message.
  [[nodiscard]] Receive* match(const Message& message) noexcept;
  static void number(Message& message) noexcept;
  void bind_claimed(Receive& receive, MessageId claimed);
  void drop(MessageId id);
  void keep(Message& message, Bytes payload);
  MessageId add_unexpected(const Message& message);
  void store_kept(Receive& receive, Message& message) noexcept;
  static void bind(Receive& receive, const Message& message) noexcept;
  // Appends `data` to the receive's buffer, and drops what does not fit.
  static void store(Receive& receive, Bytes data) noexcept;
  void finish_eager(Receive& receive, const Message& message);
  void start_rendezvous(Receive& receive, const Message& message);
  void take_starved(Receive& receive, Message& message);
  void finish_fetch(Fetch& fetch);
  void finish_rendezvous(Receive& receive, bool send_fin);

  Peers& peers_;
  Outbox& outbox_;
  Completions& completions_;
  CreditManager& credit_manager_;
  ReadScheduler& reads_;
  Counters& counters_;
  EagerBuffers buffers_;
  PostedReceives posted_;
  UnexpectedMessages unexpected_;
  PipelineScheduler pipeline_{outbox_};
  ReadAhead read_ahead_;
  Pool<Reassembly> reassemblies_;
};

}  // namespace roceway::protocol
