// Writes down what a rank waits for, so that `roceway stat` can show it. It runs at the worker's
// sweeps, a few times a second, and so adds nothing to the path of a message.
#pragma once

#include "protocol/monitor/open_requests.h"
#include "statistics/wait_table.h"

namespace roceway::protocol {

class WaitTableWriter {
 public:
  // With a null `table`, write() does nothing.
  WaitTableWriter(statistics::WaitTable* table, const Peers& peers,
                  const OpenRequests& requests) noexcept
      : table_{table}, peers_{peers}, requests_{requests} {}

  // `probe` is null unless a probe has failed since the last call.
  void write(Duration quiet, const FailedProbe* probe) noexcept;
  // Whether the table lists a wait, and so must be written again even if the program computes.
  [[nodiscard]] bool lists_any() const noexcept { return lists_any_; }

 private:
  statistics::WaitTable* table_;
  const Peers& peers_;
  const OpenRequests& requests_;
  bool lists_any_ = false;
};

}  // namespace roceway::protocol
