// Reads off a worker what its program does and waits for, when the job is asked why it is stuck.
// Between such questions it only compares a few counts and writes the notes, at the worker's
// sweeps.
#pragma once

#include "diagnosis/inquiry.h"
#include "progress/keeper.h"
#include "protocol/monitor/wait_table_writer.h"
#include "protocol/open_sends.h"
#include "protocol/receiver.h"

namespace roceway::protocol {

namespace rma {
class Service;
}

// What a call of the program waits for.
enum class Blocker : std::uint8_t {
  kNone,  // Or the layer above has not noted the call.
  kMessages,
  kOther,    // Such as a file, or a generalized request.
  kUnknown,  // One of those two.
};

// What only the layer above knows.
struct Program {
  bool has_threads = false;  // Several may be in MPI at once.
  Blocker blocker = Blocker::kNone;
};

// Its callers hold the worker's lock, but for on_test().
class StateReader {
 public:
  StateReader(Keeper& keeper, Ledger& ledger, Receiver& receiver, OpenSends& sends,
              rma::Service& one_sided, statistics::WaitTable* table) noexcept
      : keeper_{keeper},
        ledger_{ledger},
        receiver_{receiver},
        sends_{sends},
        one_sided_{one_sided},
        notes_{table} {}

  // For a call that polls, and returns whether or not anything has come.
  void on_test() noexcept { ++tests_; }
  void on_failed_probe(const Envelope& pattern, const Peer* peer) noexcept {
    ++probes_;
    probe_ = {pattern, peer};
  }
  void look_for_moves(Instant now) noexcept;
  void sweep(Instant now) noexcept;
  // Even while the program computes.
  [[nodiscard]] bool needs_sweeps() const noexcept { return notes_.lists_any(); }

  [[nodiscard]] diagnosis::Pulse pulse() noexcept;
  // It leaves to the caller what only MPI knows.
  [[nodiscard]] diagnosis::RankState state_since(const diagnosis::Pulse& before, Program program);

 private:
  struct OpenWaits;

  [[nodiscard]] std::uint64_t tests() const noexcept;
  [[nodiscard]] OpenWaits open_waits(bool probing);
  [[nodiscard]] std::vector<diagnosis::Operation> near_misses(const diagnosis::RankState& state);

  Keeper& keeper_;
  Ledger& ledger_;
  Receiver& receiver_;
  OpenSends& sends_;
  rma::Service& one_sided_;
  WaitTableWriter notes_;
  Counter tests_;
  std::uint64_t probes_ = 0;
  std::uint64_t probes_written_ = 0;
  FailedProbe probe_;
  std::uint64_t polls_seen_ = 0;
  std::uint64_t tests_seen_ = 0;
  bool was_testing_ = false;  // When the program last polled.
  std::uint64_t moves_ = 0;
  Instant last_move_ = ledger_.host.now();
};

// Its rank in MPI_COMM_WORLD, or one of diagnosis::kAny and diagnosis::kOtherJob.
[[nodiscard]] inline std::int32_t world_rank(const Peers& peers, const Peer* peer) noexcept {
  if (peer == nullptr) return diagnosis::kAny;
  return peers.in_own_job(*peer) ? static_cast<std::int32_t>(rank_of(peer->card.name))
                                 : diagnosis::kOtherJob;
}

}  // namespace roceway::protocol
