// Reads off a worker what its program does and waits for, when the job is asked why it is stuck.
// Between such questions it only compares a few counts and writes the wait table, at the worker's
// sweeps.
#pragma once

#include "diagnosis/inquiry.h"
#include "progress/keeper.h"
#include "protocol/monitor/open_requests.h"
#include "protocol/monitor/wait_table_writer.h"
#include "protocol/receiver.h"

namespace roceway::protocol {

namespace rma {
class Service;
}

// What a call of the program waits for.
enum class Blocker : std::uint8_t {
  kNone,  // The program is in no such call, or the layer above has not recorded the call.
  kMessages,
  kOther,    // Something else, such as a file or a generalized request.
  kUnknown,  // Either kMessages or kOther.
};

// What only the layer above knows of the program.
struct Program {
  bool has_threads = false;  // Several threads may be in MPI at once.
  Blocker blocker = Blocker::kNone;
};

// Callers of this class hold the worker's lock, but for on_test().
class StateReader {
 public:
  StateReader(const Keeper& keeper, const Clock& clock, const Counters& counters, Peers& peers,
              const Sender& sender, const OpenSends& sends, const Receiver& receiver,
              const rma::Service& one_sided, statistics::WaitTable* table) noexcept
      : keeper_{keeper},
        clock_{clock},
        counters_{counters},
        peers_{peers},
        receiver_{receiver},
        one_sided_{one_sided},
        requests_{peers, sender, sends, receiver.posted()},
        table_{table, peers, requests_} {}

  // Counts a call that polls and then returns, whether or not anything has come.
  void on_test() noexcept { ++tests_; }
  void on_failed_probe(const Envelope& pattern, const Peer* peer) noexcept {
    ++probes_;
    probe_ = {pattern, peer};
  }
  // Records `now` as the time of the program's last move, if it has started an operation since the
  // last call.
  void look_for_moves(Instant now) noexcept;
  void sweep(Instant now) noexcept;
  // Whether sweep() must be called even while the program computes.
  [[nodiscard]] bool needs_sweeps() const noexcept { return table_.lists_any(); }

  [[nodiscard]] diagnosis::Pulse pulse() noexcept;
  // The caller fills in what only MPI knows.
  [[nodiscard]] diagnosis::RankState state_since(const diagnosis::Pulse& before, Program program);

 private:
  struct OpenWaits;

  [[nodiscard]] std::uint64_t tests() const noexcept;
  [[nodiscard]] OpenWaits open_waits(bool probing);
  [[nodiscard]] std::vector<diagnosis::Operation> near_misses(const diagnosis::RankState& state);

  const Keeper& keeper_;
  const Clock& clock_;
  const Counters& counters_;
  Peers& peers_;
  const Receiver& receiver_;
  const rma::Service& one_sided_;
  OpenRequests requests_;
  WaitTableWriter table_;
  Counter tests_;
  std::uint64_t probes_ = 0;
  std::uint64_t probes_written_ = 0;
  FailedProbe probe_;
  std::uint64_t polls_seen_ = 0;
  std::uint64_t tests_seen_ = 0;
  bool was_testing_ = false;  // The program's last polls were those of tests.
  std::uint64_t moves_ = 0;
  Instant last_move_ = clock_.now();
};

// The rank of `peer` in MPI_COMM_WORLD, or diagnosis::kOtherJob, or diagnosis::kAny for null.
[[nodiscard]] inline std::int32_t world_rank(const Peers& peers, const Peer* peer) noexcept {
  if (peer == nullptr) return diagnosis::kAny;
  return peers.in_own_job(*peer) ? static_cast<std::int32_t>(rank_of(peer->id.name))
                                 : diagnosis::kOtherJob;
}

}  // namespace roceway::protocol
