// Reads off a worker what its program does and waits for, when the job is asked why it is stuck.
// Between such questions it only compares a few counts at each of the worker's sweeps.
#pragma once

#include "diagnosis/inquiry.h"
#include "progress/keeper.h"
#include "protocol/open_sends.h"
#include "protocol/receiver.h"

namespace roceway::protocol {

namespace rma {
class Service;
}

// Its callers hold the worker's lock, but for on_test().
class StateReader {
 public:
  StateReader(Keeper& keeper, Ledger& ledger, Receiver& receiver, OpenSends& sends,
              rma::Service& one_sided) noexcept
      : keeper_{keeper},
        ledger_{ledger},
        receiver_{receiver},
        sends_{sends},
        one_sided_{one_sided} {}

  // For a call that polls, and returns whether or not anything has come.
  void on_test() noexcept { ++tests_; }
  void on_vain_probe(const Envelope& pattern, const Peer* peer) noexcept {
    ++probes_;
    probe_ = {pattern, peer};
  }
  void look_for_moves(Instant now) noexcept;

  [[nodiscard]] diagnosis::Pulse pulse() noexcept;
  // With `threads`, several may be waiting. It leaves to the caller what only MPI knows.
  [[nodiscard]] diagnosis::RankState state_since(const diagnosis::Pulse& before, bool threads);

 private:
  struct Probe {
    Envelope pattern;
    const Peer* peer = nullptr;
  };
  struct OpenWaits;

  [[nodiscard]] std::uint64_t tests() const noexcept;
  [[nodiscard]] OpenWaits open_waits(bool probing);
  [[nodiscard]] std::vector<diagnosis::Operation> near_misses(const diagnosis::RankState& state);

  Keeper& keeper_;
  Ledger& ledger_;
  Receiver& receiver_;
  OpenSends& sends_;
  rma::Service& one_sided_;
  Counter tests_;
  std::uint64_t probes_ = 0;
  Probe probe_;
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
