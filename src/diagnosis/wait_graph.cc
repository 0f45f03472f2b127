#include "diagnosis/wait_graph.h"

#include <map>

namespace roceway::diagnosis {
namespace {

// Who holds which lock. Only the first few of each kind are kept, since thousands may share one.
class LockHolders {
 public:
  explicit LockHolders(const JobState& job) {
    for (const RankState& state : job) {
      for (const Operation& lock : state.locks) {
        add({lock.window, lock.peer}, state.rank);
        add({lock.window, lock.exclusive != 0 ? kSomeExclusive : kSomeShared}, state.rank);
      }
    }
  }

  // The holders that `wanted` waits for. Locks are fair, so a request that conflicts with no held
  // lock is queued behind a request that does.
  [[nodiscard]] Ranks before(const Operation& wanted) const {
    for (const std::int32_t kind :
         {wanted.peer == kAny ? kSomeExclusive : wanted.peer, kAny, kSomeExclusive, kSomeShared}) {
      const auto found = holders_.find({wanted.window, kind});
      if (found != holders_.end()) return found->second;
    }
    return {};
  }

 private:
  using Key = std::pair<std::uint64_t, std::int32_t>;
  static constexpr std::int32_t kSomeExclusive = kOtherJob - 1;
  static constexpr std::int32_t kSomeShared = kOtherJob - 2;

  void add(const Key& key, std::uint32_t rank) {
    Ranks& ranks = holders_[key];
    if (ranks.size() < RankState::kMostListed) ranks.push_back(rank);
  }

  std::map<Key, Ranks> holders_;
};

bool is_silent(const RankState& state) noexcept { return state.activity == Activity::kSilent; }

bool waits_for_any(const RankState& state) noexcept {
  return state.has_more_waits || std::ranges::any_of(state.waits, [](const Operation& wait) {
           return wait.peer == kAny && wait.kind != Operation::Kind::kLock;
         });
}

}  // namespace

WaitGraph::WaitGraph(const JobState& job)
    : job_{job}, edges_(job.size()), fates_(job.size(), Fate::kGoesOn) {
  add_edges();
  std::uint32_t balance = 0;
  for (const RankState& state : job) balance += state.balance;
  in_transit_ = balance != 0 && std::ranges::all_of(job, [](const RankState& state) {
                  return !is_silent(state) && state.quiet >= kLeastQuiet;
                });
  if (in_transit_) return;

  const std::vector<bool> unaided = released(false);
  const std::vector<bool> aided = released(true);
  const bool any_goes_on = std::ranges::find(unaided, true) != unaided.end();
  for (const RankState& state : job) {
    if (state.activity == Activity::kWaiting && !unaided[state.rank]) {
      fates_[state.rank] = aided[state.rank] ? Fate::kHeld : Fate::kDeadlocked;
    }
  }
  if (any_goes_on) return;
  const Fate of_the_rest = std::ranges::find(fates_, Fate::kDeadlocked) != fates_.end()
                               ? Fate::kDeadlocked
                           : std::ranges::any_of(job, is_silent) ? Fate::kHeld
                                                                 : Fate::kGoesOn;
  for (const RankState& state : job) {
    if (state.activity == Activity::kFinalizing) fates_[state.rank] = of_the_rest;
  }
}

void WaitGraph::add_edges() {
  const LockHolders holders{job_};
  const auto silent = std::ranges::find_if(job_, is_silent);
  for (const RankState& state : job_) {
    if (state.activity != Activity::kWaiting) continue;
    std::vector<Edge>& edges = edges_[state.rank];
    for (const Operation& wait : state.waits) {
      if (wait.kind != Operation::Kind::kLock) {
        if (wait.peer >= 0) edges.push_back({static_cast<std::uint32_t>(wait.peer), &wait});
        continue;
      }
      const Ranks ranks = holders.before(wait);
      for (const std::uint32_t holder : ranks) edges.push_back({holder, &wait});
      // A silent rank cannot say what it holds, nor grant the lock of its own memory.
      if (wait.peer >= 0 && is_silent(job_[wait.peer])) {
        edges.push_back({static_cast<std::uint32_t>(wait.peer), &wait});
      } else if (ranks.empty() && silent != job_.end()) {
        edges.push_back({silent->rank, &wait});
      }
    }
  }
}

bool WaitGraph::goes_on_unaided(const RankState& state) const noexcept {
  if (is_silent(state)) return false;
  if (state.quiet < kLeastQuiet) return true;
  if (state.activity != Activity::kWaiting) return state.activity != Activity::kFinalizing;
  if (state.has_busy_threads || state.waits.empty()) return true;
  if (waits_for_any(state) ? state.knows_other_jobs : edges_[state.rank].empty()) return true;
  return std::ranges::any_of(state.waits, [this](const Operation& wait) {
    return wait.peer == kOtherJob || (wait.kind == Operation::Kind::kTransfer && wait.peer >= 0 &&
                                      !is_silent(job_[wait.peer]));
  });
}

std::vector<bool> WaitGraph::released(bool with_silent) const {
  std::vector<Ranks> waiters(job_.size());
  std::vector<bool> goes_on(job_.size());
  Ranks unvisited;
  const auto release = [&](std::uint32_t rank) {
    if (!goes_on[rank]) unvisited.push_back(rank);
    goes_on[rank] = true;
  };
  for (const RankState& state : job_) {
    for (const Edge& edge : edges_[state.rank]) waiters[edge.to].push_back(state.rank);
    if (goes_on_unaided(state) || (with_silent && is_silent(state))) release(state.rank);
  }
  if (unvisited.empty()) return goes_on;
  for (const RankState& state : job_) {
    if (state.activity == Activity::kWaiting && waits_for_any(state)) release(state.rank);
  }
  while (!unvisited.empty()) {
    const std::uint32_t rank = unvisited.back();
    unvisited.pop_back();
    for (const std::uint32_t waiter : waiters[rank]) release(waiter);
  }
  return goes_on;
}

// The next rank in a possible cycle. There is none if the rank waits for a rank in MPI_Finalize,
// which is reason enough.
std::optional<std::uint32_t> WaitGraph::successor(std::uint32_t rank) const noexcept {
  const std::vector<Edge>& edges = edges_[rank];
  const bool ends_here = std::ranges::any_of(
      edges, [this](const Edge& edge) { return job_[edge.to].activity != Activity::kWaiting; });
  if (fates_[rank] != Fate::kDeadlocked || edges.empty() || ends_here) return std::nullopt;
  return edges.front().to;
}

std::vector<Ranks> WaitGraph::cycles() const {
  std::vector<Ranks> found;
  std::vector<bool> seen(job_.size());
  for (std::uint32_t start = 0; start < job_.size(); ++start) {
    Ranks path;
    std::optional next{start};
    for (; next && !seen[*next]; next = successor(*next)) {
      seen[*next] = true;
      path.push_back(*next);
    }
    const auto entry = next ? std::ranges::find(path, *next) : path.end();
    if (entry == path.end()) continue;
    Ranks& cycle = found.emplace_back(entry, path.end());
    std::ranges::rotate(cycle, std::ranges::min_element(cycle));
  }
  return found;
}

}  // namespace roceway::diagnosis
