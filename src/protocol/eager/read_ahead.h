// Fetches messages that found no credit before their receives come.
#pragma once

#include "base/containers/ring.h"
#include "protocol/eager/credit.h"
#include "protocol/match/unexpected_messages.h"
#include "protocol/rendezvous/pipeline_scheduler.h"

namespace roceway::protocol {

// A receive of the worker's own, for a message that waits for the program's.
struct Fetch final : Receive, Packer {
  [[nodiscard]] std::size_t pack(MutableBytes /*out*/) noexcept override { return 0; }
  void unpack(Bytes in) noexcept override { filler.add(in); }

  Chain chain{};
  Chain::Filler filler;
  bool taken = false;        // The message has matched, before all of it had come.
  Receive* taker = nullptr;  // Null if that receive wanted none of it.
};

// A program that receives such messages one by one would wait a round trip for each, and for each
// sender that is not running. So while it takes them, the next ones are fetched in the order of
// their headers, into eager memory that the pool sets aside.
class ReadAhead {
 public:
  ReadAhead(Ledger& ledger, CreditPool& pool, UnexpectedMessages& unexpected,
            PipelineScheduler& pipeline) noexcept
      : ledger_{ledger}, pool_{pool}, unexpected_{unexpected}, pipeline_{pipeline} {}

  // The message may be fetched, and has been added to the unexpected ones.
  void add(UnexpectedMessages::Id id);
  // Starts the fetches that there is room for.
  void run();
  // All of it has come, and is not needed any more.
  void release(Fetch& fetch) noexcept;

 private:
  [[nodiscard]] bool is_candidate(UnexpectedMessages::Id id) const noexcept;
  void start(Message& message);

  Ledger& ledger_;
  CreditPool& pool_;
  UnexpectedMessages& unexpected_;
  PipelineScheduler& pipeline_;
  // Some have been received since, and their numbers may be those of later messages.
  Ring<UnexpectedMessages::Id> order_;
  std::size_t prune_at_ = 0;
  Pool<Fetch> fetches_;
};

}  // namespace roceway::protocol
