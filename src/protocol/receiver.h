// The receiving side: matching, and getting a matched message's data into its buffer.
#pragma once

#include "protocol/eager/credit_manager.h"
#include "protocol/eager/read_ahead.h"
#include "protocol/ledger.h"
#include "protocol/match/posted_receives.h"
#include "protocol/match/unexpected_messages.h"
#include "protocol/outbox.h"
#include "protocol/rendezvous/read_scheduler.h"

namespace roceway::protocol {

using MessageId = UnexpectedMessages::Id;

// An eager message in parts, or in the pieces of its packets. It goes straight into a receive that
// was posted when its header came. Otherwise nothing matches it until it is whole, and no later
// message of its sender can pass it.
struct Reassembly {
  Message message;
  std::size_t missing = 0;
  Receive* receive = nullptr;
  Chain::Filler filler{};  // Without one.
};

class Receiver {
 public:
  Receiver(Ledger& ledger, Outbox& outbox, CreditPool& pool, CreditManager& credit_manager) noexcept
      : ledger_{ledger},
        outbox_{outbox},
        credit_manager_{credit_manager},
        read_ahead_{ledger, pool, unexpected_, pipeline_},
        read_scheduler_{ledger} {}

  // Returns the claimed message that it matches, for receive(), or else keeps it.
  [[nodiscard]] MessageId match_or_post(Receive& receive);
  void receive(Receive& receive, MessageId claimed);
  // Returns false if it has matched already.
  [[nodiscard]] bool cancel(Receive& receive) noexcept;
  [[nodiscard]] UnexpectedMessages& unexpected() noexcept { return unexpected_; }
  [[nodiscard]] const PostedReceives& posted() const noexcept { return posted_; }
  // Drops the program's messages of a communicator that is gone.
  void drop_context(std::uint32_t context);

  // `payload` is that of an eager message.
  void on_message(Message& message, Bytes payload);
  // `request` is the header of a cancellation, of the send with that `handle` and `serial`.
  void on_cancel(const Message& request, std::uint32_t handle, std::uint32_t serial);
  // These two return false if the record is out of its turn or too large.
  [[nodiscard]] bool on_first_fragment(Message& message);
  [[nodiscard]] bool on_fragment(Peer& peer, Bytes data);
  // Returns false if the record names no receive that waits for so much.
  [[nodiscard]] bool on_data(Peer& peer, std::uint32_t handle, Bytes data);
  void on_goodbye(Peer& peer) noexcept;

  // Moves reads on. Returns how much there was to do.
  unsigned progress();
  [[nodiscard]] ReadScheduler& read_scheduler() noexcept { return read_scheduler_; }
  [[nodiscard]] PipelineScheduler& pipeline() noexcept { return pipeline_; }
  [[nodiscard]] bool awaits_any_source() const noexcept { return posted_.has_any_source(); }

 private:
  // Takes the posted receive that it matches, if any.
  [[nodiscard]] Receive* match(const Message& message) noexcept;
  static void number(Message& message) noexcept;
  void bind_claimed(Receive& receive, MessageId claimed);
  void drop(MessageId id);
  void keep(Message& message, Bytes payload);
  MessageId add_unexpected(const Message& message);
  void store_kept(Receive& receive, Message& message) noexcept;
  void bind(Receive& receive, const Message& message) noexcept;
  static void store(Receive& receive, Bytes data) noexcept;
  void finish_eager(Receive& receive, const Message& message);
  void start_rendezvous(Receive& receive, const Message& message);
  void take_starved(Receive& receive, Message& message);
  void finish_fetch(Fetch& fetch);
  void finish_rendezvous(Receive& receive, bool tell_sender);

  Ledger& ledger_;
  Outbox& outbox_;
  CreditManager& credit_manager_;
  PostedReceives posted_;
  UnexpectedMessages unexpected_;
  PipelineScheduler pipeline_{outbox_};
  ReadAhead read_ahead_;
  Pool<Reassembly> reassemblies_;
  ReadScheduler read_scheduler_;
};

}  // namespace roceway::protocol
