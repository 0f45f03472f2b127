#include "diagnosis/causes.h"

#include <map>
#include <set>
#include <string_view>
#include <tuple>

#include "base/collective_tags.h"
#include "base/text.h"
#include "diagnosis/wording.h"

namespace roceway::diagnosis {
namespace {

constexpr std::size_t kMostOfAKind = 3;

// Whether the tag is of a collective that no rank can have left while another has yet to enter it.
bool synchronizes(std::int32_t tag) noexcept {
  if (!is_collective_tag(tag)) return false;
  const std::string_view name = collective_name(blocking_form(tag));
  return name == "MPI_Barrier" || name == "MPI_Allreduce" || name == "MPI_Allgather" ||
         name == "MPI_Alltoall";
}

std::string draw_cycle(const Ranks& cycle) {
  constexpr std::size_t kMostDrawn = 8;
  std::string text;
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    if (cycle.size() <= kMostDrawn || i < 3 || i + 1 == cycle.size()) {
      text += std::to_string(cycle[i]) + " -> ";
    } else if (i == 3) {
      text += "... -> ";
    }
  }
  return text + std::to_string(cycle.front());
}

class CauseFinder {
 public:
  CauseFinder(const JobState& job, const WaitGraph& graph)
      : job_{job}, graph_{graph}, cycles_{graph.cycles()} {}

  std::vector<Cause> run() && {
    for (Cause& cause : find_near_misses(job_, origins_of_deadlocks())) {
      add(cause.kind, std::move(cause.ranks), std::move(cause.text));
    }
    find_different_collectives();
    find_locks(true);
    find_cycles();
    find_finalized();
    if (causes_.empty()) find_receives_without_a_sender();
    find_stopped();
    if (graph_.has_messages_in_transit()) {
      add(Cause::Kind::kInTransit, {},
          "messages have been sent that have not yet arrived; see roceway stat and roceway check");
    }
    find_outside();
    find_locks(false);
    find_absent();
    return std::move(causes_);
  }

 private:
  [[nodiscard]] bool is_deadlocked(const RankState& state) const noexcept {
    return state.activity == Activity::kWaiting &&
           graph_.fate(state.rank) == WaitGraph::Fate::kDeadlocked;
  }
  // A short wait is the normal course of things.
  [[nodiscard]] static bool has_waited_long(const RankState& state) noexcept {
    return state.activity == Activity::kWaiting && state.quiet >= WaitGraph::kLeastQuiet &&
           !state.waits.empty();
  }
  [[nodiscard]] Ranks ranks_that_are(Activity activity) const {
    Ranks ranks;
    for (const RankState& state : job_) {
      if (state.activity == activity) ranks.push_back(state.rank);
    }
    return ranks;
  }
  [[nodiscard]] const Operation& wait_in_cycle(std::uint32_t rank) const noexcept {
    return *graph_.edges(rank).front().wait;
  }
  void add(Cause::Kind kind, Ranks ranks, std::string text) {
    if (static_cast<std::size_t>(std::ranges::count(causes_, kind, &Cause::kind)) < kMostOfAKind) {
      causes_.push_back({kind, std::move(ranks), std::move(text)});
    }
  }

  // A rank that waits behind a deadlock may well have later messages queued.
  [[nodiscard]] Ranks origins_of_deadlocks() const {
    Ranks ranks;
    for (const Ranks& cycle : cycles_) ranks.insert(ranks.end(), cycle.begin(), cycle.end());
    for (const RankState& state : job_) {
      const auto ends_here = [this](const Operation& wait) {
        return wait.peer < 0 || job_[wait.peer].activity == Activity::kFinalizing;
      };
      if (is_deadlocked(state) && std::ranges::any_of(state.waits, ends_here)) {
        ranks.push_back(state.rank);
      }
    }
    return sorted(std::move(ranks));
  }

  // Only a cycle proves that the collectives differ: a rank may leave one collective, and wait in
  // the next for those that are still in the first.
  void find_different_collectives() {
    std::set<std::string> conflicting;
    std::erase_if(cycles_, [&](const Ranks& cycle) {
      std::set<std::string> names;
      for (const std::uint32_t rank : cycle) names.insert(name_collective(wait_in_cycle(rank)));
      if (names.size() == 1 || names.contains("")) return false;
      conflicting.merge(names);
      return true;
    });
    std::map<std::string, Ranks> callers;
    for (const RankState& state : job_) {
      if (!is_deadlocked(state) || graph_.edges(state.rank).empty()) continue;
      const std::string name = name_collective(wait_in_cycle(state.rank));
      if (conflicting.contains(name)) callers[name].push_back(state.rank);
    }
    if (callers.empty()) return;
    std::vector<std::pair<std::string, Ranks>> by_size{callers.begin(), callers.end()};
    std::ranges::stable_sort(by_size, {}, [](const auto& entry) { return entry.second.size(); });
    std::vector<std::string> parts;
    parts.reserve(by_size.size());
    for (const auto& [name, ranks] : by_size) {
      parts.push_back(name_ranks(ranks) + verb(ranks, "is in ", "are in ") + name);
    }
    explained_ = std::move(conflicting);
    add(Cause::Kind::kDifferentCollectives, by_size.front().second,
        "the ranks are in different collectives: " + listed(parts, 4));
  }

  void find_locks(bool deadlocked) {
    struct Contention {
      SimilarWaits waiters;
      SimilarWaits holders;  // Each entry has the holder as its peer.
      Ranks ranks;
    };
    std::map<std::tuple<std::uint64_t, bool, bool>, Contention> contentions;
    for (const RankState& state : job_) {
      if (!has_waited_long(state) || is_deadlocked(state) != deadlocked) continue;
      for (const auto& [holder, wait] : graph_.edges(state.rank)) {
        if (wait->kind != Operation::Kind::kLock || job_[holder].locks.empty()) continue;
        Contention& contention =
            contentions[{wait->window, wait->peer == kAny, wait->exclusive != 0}];
        contention.waiters.add(state.rank, *wait);
        contention.holders.add(state.rank, {.peer = static_cast<std::int32_t>(holder)});
        contention.ranks.push_back(holder);
      }
    }
    for (const auto& [key, contention] : contentions) {
      const Ranks holders = sorted(contention.ranks);
      const bool for_one = contention.waiters.ranks().size() == 1 || holders.size() == 1;
      add(Cause::Kind::kLock, holders,
          contention.waiters.describe(job_.size()) + ", and the lock is held by " +
              (for_one ? locate_ranks(holders, job_) : contention.holders.name_peers(job_.size())));
    }
  }

  void find_cycles() {
    if (cycles_.empty()) return;
    const Ranks& cycle = cycles_.front();
    std::string text = cycle.size() == 1
                           ? name_ranks(cycle) + " waits for itself"
                           : counted(cycle.size(), "rank") + " wait for each other in a cycle, " +
                                 draw_cycle(cycle);
    if (cycles_.size() > 1)
      text += ", and the job has " + counted(cycles_.size() - 1, "more cycle");
    const auto all_wait = [&](auto test) {
      return std::ranges::all_of(cycle,
                                 [&](std::uint32_t rank) { return test(wait_in_cycle(rank)); });
    };
    if (all_wait([](const Operation& wait) { return is_collective_tag(wait.tag); })) {
      text += "; all are in " + name_collective(wait_in_cycle(cycle.front())) +
              ", so likely they disagree on its root or its counts";
    } else if (all_wait(
                   [](const Operation& wait) { return wait.kind == Operation::Kind::kSend; })) {
      text += "; each sends before it receives, so use MPI_Sendrecv or post the receive first";
    }
    Ranks ranks;
    for (const Ranks& one : cycles_) ranks.insert(ranks.end(), one.begin(), one.end());
    add(Cause::Kind::kCycle, sorted(std::move(ranks)), std::move(text));
  }

  void find_finalized() {
    struct Left {
      SimilarWaits waiters;
      Ranks ranks;
    };
    const Ranks finalizing = ranks_that_are(Activity::kFinalizing);
    std::map<std::tuple<std::string, Operation::Kind, bool>, Left> found;
    for (const RankState& state : job_) {
      if (!is_deadlocked(state) || finalizing.empty()) continue;
      for (const Operation& wait : state.waits) {
        const bool from_any = wait.peer < 0;
        if (wait.kind == Operation::Kind::kLock ||
            (!from_any && job_[wait.peer].activity != Activity::kFinalizing)) {
          continue;
        }
        const std::string collective = name_collective(wait);
        Left& left =
            found[{collective, collective.empty() ? wait.kind : Operation::Kind{}, from_any}];
        left.waiters.add(state.rank, wait);
        if (!from_any) left.ranks.push_back(wait.peer);
      }
    }
    for (const auto& [key, left] : found) {
      const Ranks ranks = left.ranks.empty() ? finalizing : sorted(left.ranks);
      add(Cause::Kind::kFinalized, ranks,
          name_ranks(ranks) + verb(ranks, "is", "are") + " in MPI_Finalize, while " +
              left.waiters.describe(job_.size()));
    }
  }

  void find_receives_without_a_sender() {
    const Ranks ranks = origins_of_deadlocks();
    if (ranks.empty()) return;
    add(Cause::Kind::kNoSender, ranks,
        name_ranks(ranks) + verb(ranks, "waits", "wait") +
            " for a message from any rank, and no rank is free to send one");
  }

  void find_stopped() {
    const Ranks ranks = ranks_that_are(Activity::kSilent);
    if (ranks.empty()) return;
    add(Cause::Kind::kStopped, ranks,
        locate_ranks(ranks, job_) +
            verb(ranks, "does not answer, and is", "do not answer, and are") +
            " likely stopped by a signal or a debugger");
  }

  void find_outside() {
    const Ranks outside = ranks_that_are(Activity::kOutside);
    Ranks awaited;
    bool any_will_do = false;
    for (const RankState& state : job_) {
      any_will_do |= state.activity == Activity::kFinalizing;
      if (!has_waited_long(state)) continue;
      any_will_do |= graph_.edges(state.rank).empty() || synchronizes(state.waits.front().tag);
      for (const WaitGraph::Edge& edge : graph_.edges(state.rank)) {
        if (job_[edge.to].activity == Activity::kOutside) awaited.push_back(edge.to);
      }
    }
    const Ranks ranks = any_will_do && awaited.empty() ? outside : sorted(std::move(awaited));
    if (ranks.empty()) return;
    add(Cause::Kind::kOutside, ranks,
        locate_ranks(ranks, job_) + verb(ranks, "is", "are") + " outside MPI, while others wait");
  }

  void find_absent() {
    struct Collective {
      Ranks present;
      Ranks absent;
      bool needs_all = false;
    };
    constexpr std::uint32_t kUnknownLeader = UINT32_MAX;
    const auto is_in = [this](std::uint32_t rank, const std::string& name) {
      const RankState& state = job_[rank];
      return std::ranges::any_of(
          state.waits, [&name](const Operation& wait) { return name_collective(wait) == name; });
    };
    std::map<std::pair<std::string, Communicator>, Collective> collectives;
    std::map<Communicator, Ranks> members;
    for (const RankState& state : job_) {
      members[{}].push_back(state.rank);  // MPI_COMM_WORLD.
      for (const Communicator& one : state.communicators) members[one].push_back(state.rank);
      if (!has_waited_long(state)) continue;
      const Operation& wait = state.waits.front();
      const std::string name = name_collective(wait);
      if (name.empty() || explained_.contains(name)) continue;
      const auto own = std::ranges::find(state.communicators, wait.context, &Communicator::context);
      const std::uint32_t leader = wait.context == 0                  ? 0
                                   : own != state.communicators.end() ? own->leader
                                                                      : kUnknownLeader;
      Collective& collective = collectives[{name, {wait.context, leader}}];
      collective.present.push_back(state.rank);
      collective.needs_all = synchronizes(wait.tag);
      for (const WaitGraph::Edge& edge : graph_.edges(state.rank)) {
        if (name_collective(*edge.wait) == name) collective.absent.push_back(edge.to);
      }
    }
    for (auto& [key, collective] : collectives) {
      const std::string& name = key.first;
      Ranks& absent = collective.absent;
      if (collective.needs_all) {
        const Ranks& all = members[key.second];
        absent.insert(absent.end(), all.begin(), all.end());
      }
      absent = sorted(std::move(absent));
      // A silent rank may have stopped inside the collective.
      std::erase_if(absent, [&](std::uint32_t rank) {
        return job_[rank].activity == Activity::kSilent || is_in(rank, name);
      });
      if (absent.empty()) continue;
      add(Cause::Kind::kNotArrived, absent,
          name_ranks(absent) + verb(absent, "has", "have") + " not arrived in " + name +
              ", where " + name_ranks(collective.present) +
              verb(collective.present, "waits", "wait"));
    }
  }

  const JobState& job_;
  const WaitGraph& graph_;
  std::vector<Ranks> cycles_;
  std::set<std::string> explained_;  // The collectives that differ.
  std::vector<Cause> causes_;
};

}  // namespace

std::vector<Cause> find_causes(const JobState& job, const WaitGraph& graph) {
  return CauseFinder{job, graph}.run();
}

}  // namespace roceway::diagnosis
