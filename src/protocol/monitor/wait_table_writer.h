// Writes down what a rank waits for, so that `roceway stat` can show it. It runs at the worker's
// sweeps, a few times a second, and so adds nothing to the path of a message.
#pragma once

#include "protocol/match/posted_receives.h"
#include "protocol/open_sends.h"
#include "statistics/wait_table.h"

namespace roceway::protocol {

struct FailedProbe {
  Envelope pattern;
  const Peer* peer = nullptr;
};

class WaitTableWriter {
 public:
  // With no table it does nothing.
  explicit WaitTableWriter(statistics::WaitTable* table) noexcept : table_{table} {}

  // `probe` is null unless one has found nothing since the last call.
  void write(Duration quiet, const FailedProbe* probe, Ledger& ledger,
             const PostedReceives& receives, const OpenSends& sends) noexcept;
  // Whether the table lists something, and must be written again even if the program computes.
  [[nodiscard]] bool lists_any() const noexcept { return lists_any_; }

 private:
  statistics::WaitTable* table_;
  bool lists_any_ = false;
};

}  // namespace roceway::protocol
