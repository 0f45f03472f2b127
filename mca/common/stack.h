// The one Roceway stack of this process, between MPI_Init and MPI_Finalize.
#pragma once

#include "mca/common/prelude.h"

#include "fabric/system_host.h"
#include "mca/common/known_peers.h"
#include "mca/common/messages.h"
#include "mca/monitor/run_record.h"
#include "mca/monitor/summary.h"
#include "ompi/communicator/communicator.h"
#include "protocol/worker.h"

namespace roceway::mca {

class Stack {
 public:
  // Opens the stack and publishes its address. Ends the job if that fails.
  static void open() noexcept;
  // Open MPI has met `processes`, and so all ranks have published their addresses.
  static void on_processes(std::span<ompi_proc_t* const> processes) noexcept;
  // The ranks have exchanged their addresses. Only the first call counts.
  static void begin_run() noexcept { instance->run_record_.begin(); }
  // The program will post nothing more. close() follows when all ranks have drained.
  static void start_closing() noexcept;
  static void close() noexcept;
  [[nodiscard]] static bool is_open() noexcept { return instance != nullptr; }
  [[nodiscard]] static protocol::Worker& worker() noexcept { return instance->worker_; }
  [[nodiscard]] static Log& log() noexcept { return instance->log_; }

  // A peer's address is fetched when it is first needed. Ends the job if there is none.
  [[nodiscard]] static protocol::Peer& peer(ompi_communicator_t* communicator, int rank) noexcept {
    ompi_proc_t& process = *ompi_comm_peer_lookup(communicator, rank);
    protocol::Peer* const known = instance->known_peers_.find(process);
    return known != nullptr ? *known : meet(process);
  }
  [[gnu::cold]] static protocol::Peer& meet(ompi_proc_t& process) noexcept;
  [[nodiscard]] static bool is_self(const protocol::Peer& peer) noexcept {
    return instance->known_peers_.find(*ompi_proc_local()) == &peer;
  }

 private:
  Stack();
  [[nodiscard]] endpoint::Environment open_environment();

  // A plain pointer, as a program that exits without MPI_Finalize leaves the keeper running.
  static inline Stack* instance = nullptr;

  Settings settings_;
  JobLog log_;
  fabric::SystemHost host_;
  Summary summary_;
  RunRecord run_record_{settings_.report, log_};
  protocol::Worker worker_;
  KnownPeers known_peers_;
};

}  // namespace roceway::mca
