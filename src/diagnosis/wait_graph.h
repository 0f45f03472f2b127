// Who waits for whom in a job, and whose waits cannot end.
#pragma once

#include <vector>

#include "diagnosis/rank_state.h"

namespace roceway::diagnosis {

using Ranks = std::vector<std::uint32_t>;  // Ascending, unless the ranks are a cycle.

// A rank does not say which of its open requests it needs. So it is taken to go on if any rank that
// it waits for can, which may overlook a deadlock while others run, but never invents one.
class WaitGraph {
 public:
  // The ranks answer at different times. A rank that has moved more recently than this may have
  // sent what another, which answered earlier, says that it waits for.
  static constexpr Duration kLeastQuiet = 2s;

  enum class Fate : std::uint8_t {
    kGoesOn,
    kHeld,        // The wait ends only if a silent rank comes back.
    kDeadlocked,  // The wait can never end.
  };
  struct Edge {
    std::uint32_t to;
    const Operation* wait;
  };

  // Borrows `job`.
  explicit WaitGraph(const JobState& job);

  // A silent rank counts as going on, and one in MPI_Finalize as held or deadlocked only if no rank
  // goes on.
  [[nodiscard]] Fate fate(std::uint32_t rank) const noexcept { return fates_[rank]; }
  // The rank's waits for known ranks. The wait for a lock has an edge to each holder.
  [[nodiscard]] const std::vector<Edge>& edges(std::uint32_t rank) const noexcept {
    return edges_[rank];
  }
  // Whether nobody moves, and yet messages have been sent that have not come.
  [[nodiscard]] bool has_messages_in_transit() const noexcept { return in_transit_; }
  // Cycles among the deadlocked ranks, no two with a rank in common. Each rank waits for the next.
  [[nodiscard]] std::vector<Ranks> cycles() const;

 private:
  void add_edges();
  [[nodiscard]] bool goes_on_unaided(const RankState& state) const noexcept;
  [[nodiscard]] std::vector<bool> released(bool with_silent) const;
  [[nodiscard]] std::optional<std::uint32_t> successor(std::uint32_t rank) const noexcept;

  const JobState& job_;
  std::vector<std::vector<Edge>> edges_;
  std::vector<Fate> fates_;
  bool in_transit_ = false;
};

}  // namespace roceway::diagnosis
