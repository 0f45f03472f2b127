// A worker's rare work, which no message sets off: the periodic sweep, and the local socket.
#pragma once

#include "protocol/monitor/state_reader.h"
#include "protocol/receiver.h"

namespace roceway::protocol {

// Callers of this class hold the worker's lock.
class Housekeeping {
 public:
  Housekeeping(Ifaces& ifaces, Peers& peers, Mailboxes& mailboxes, Outbox& outbox,
               CreditManager& credit_manager, Receiver& receiver, rma::Service& one_sided,
               StateReader& state_reader, std::size_t job_size) noexcept;

  // Checks on peers, frees what ended peers have left, recalls credit, and writes the wait table.
  void sweep(Instant now) noexcept;
  [[nodiscard]] Duration sweep_interval() const noexcept { return sweep_interval_; }
  // Whether the keeper must wake for the next sweep while the program computes.
  [[nodiscard]] bool needs_sweeps() const noexcept;
  // Has the next sweep check on the job's ranks, as it does for a receive from any source.
  void on_failed_any_source_probe() noexcept { probed_any_source_ = true; }

  // Takes the rings and segments that other ranks of the host have handed over, and reads the
  // rings. Returns whether they held any message.
  [[nodiscard, gnu::cold]] bool poll_local_socket(Instant now) noexcept;

 private:
  Ifaces& ifaces_;
  Peers& peers_;
  Mailboxes& mailboxes_;
  Outbox& outbox_;
  CreditManager& credit_manager_;
  Receiver& receiver_;
  rma::Service& one_sided_;
  StateReader& state_reader_;
  const Duration sweep_interval_;
  bool probed_any_source_ = false;
};

}  // namespace roceway::protocol
