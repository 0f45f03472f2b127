// Fetches the messages that were sent without credit, before their receives are posted.
#pragma once

#include "base/containers/ring.h"
#include "protocol/eager/credit.h"
#include "protocol/eager/eager_buffers.h"
#include "protocol/match/unexpected_messages.h"
#include "protocol/rendezvous/pipeline_scheduler.h"

namespace roceway::protocol {

// A receive of the worker's own, for a message that the program has not yet received.
struct Fetch final : Receive, Packer {
  Fetch() noexcept : Receive{RequestKind::kFetch} {}

  [[nodiscard]] std::size_t pack(MutableBytes /*out*/) noexcept override { return 0; }
  void unpack(Bytes in) noexcept override { filler.add(in); }

  Chain chain{};
  Chain::Filler filler;
  bool taken = false;        // A receive of the program's has matched the message.
  Receive* taker = nullptr;  // That receive, unless it has room for no data.
};

// A program that receives starved messages one by one would wait a round trip for each, and for
// each sender that is not running. So while it receives them, the next ones are fetched in the
// order of their headers, into eager memory that the pool sets aside.
class ReadAhead {
 public:
  ReadAhead(Peers& peers, CreditPool& pool, EagerBuffers& buffers, UnexpectedMessages& unexpected,
            PipelineScheduler& pipeline) noexcept
      : peers_{peers},
        pool_{pool},
        buffers_{buffers},
        unexpected_{unexpected},
        pipeline_{pipeline} {}

  // Queues an unexpected message that may be fetched.
  void add(UnexpectedMessages::Id id);
  // Starts the fetches that there is room for.
  void run();
  // Destroys a fetch whose data has all come, and whose chain has been consumed.
  void release(Fetch& fetch) noexcept;

 private:
  [[nodiscard]] bool is_candidate(UnexpectedMessages::Id id) const noexcept;
  void start(Message& message);

  Peers& peers_;
  CreditPool& pool_;
  EagerBuffers& buffers_;
  UnexpectedMessages& unexpected_;
  PipelineScheduler& pipeline_;
  // The queued messages. Some have been received since, and their IDs may now name later messages.
  Ring<UnexpectedMessages::Id> order_;
  std::size_t prune_at_ = 0;  // The size of `order_` at which its stale IDs are dropped.
  Pool<Fetch> fetches_;
};

}  // namespace roceway::protocol
