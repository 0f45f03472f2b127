#include "diagnosis/verdict.h"

#include <map>
#include <tuple>

#include "base/text.h"
#include "diagnosis/causes.h"
#include "diagnosis/wording.h"

namespace roceway::diagnosis {
namespace {

constexpr std::size_t kMostCausesShown = 8;
constexpr std::size_t kMostGroupsShown = 10;

std::string describe_group(const JobState& job, const SimilarWaits& similar) {
  const Ranks ranks = similar.ranks();
  const RankState& first = job[ranks.front()];
  const std::string who = name_ranks(ranks);
  const std::string are = who + verb(ranks, "is", "are");
  switch (first.activity) {
    case Activity::kSilent:
      return who + verb(ranks, "does", "do") + " not answer";
    case Activity::kMoving:
      return are + " communicating";
    case Activity::kOutside:
      return are + " outside MPI";
    case Activity::kFinalizing:
      return are + " in MPI_Finalize";
    case Activity::kTesting:
      return who + verb(ranks, "polls", "poll") + " without blocking" +
             (first.waits.empty() ? "" : ", " + similar.name_wait(job.size()));
    default:
      return who + verb(ranks, "waits ", "wait ") +
             (first.waits.empty() ? "in MPI, but for no message" : similar.name_wait(job.size())) +
             (first.has_busy_threads ? ", while another thread may go on" : "");
  }
}

// Groups the ranks by the first wait of each.
std::vector<Group> group_ranks(const JobState& job, bool by_envelope) {
  using Key = std::tuple<Activity, bool, std::string, int, int, int, std::int32_t, std::uint32_t>;
  std::map<Key, SimilarWaits> by_key;
  for (const RankState& state : job) {
    const bool waits = state.activity >= Activity::kTesting && !state.waits.empty();
    const Operation wait = waits ? state.waits.front() : Operation{};
    const std::string collective = name_collective(wait);
    Key key{state.activity, state.has_busy_threads, collective, -1, 0, 0, 0, 0};
    if (waits && collective.empty()) {
      key = {state.activity,
             state.has_busy_threads,
             "",
             static_cast<int>(wait.kind),
             wait.exclusive,
             std::min(wait.peer, 0),
             by_envelope ? wait.tag : 0,
             by_envelope ? wait.context : 0};
    }
    by_key[key].add(state.rank, wait);
  }
  if (by_envelope && by_key.size() > kMostGroupsShown) return {};
  std::vector<Group> groups;
  groups.reserve(by_key.size());
  for (const auto& [key, similar] : by_key)
    groups.push_back({similar.ranks(), describe_group(job, similar)});
  std::ranges::sort(groups, {}, [](const Group& group) {
    return std::pair{group.ranks.size(), group.ranks.front()};
  });
  return groups;
}

}  // namespace

Verdict judge(const JobState& job) {
  const WaitGraph graph{job};
  Verdict verdict;
  std::optional<Duration> quiet;
  for (const RankState& state : job) {
    const WaitGraph::Fate fate = graph.fate(state.rank);
    if (fate != WaitGraph::Fate::kGoesOn) verdict.stuck.push_back(state.rank);
    if (fate == WaitGraph::Fate::kDeadlocked) verdict.outcome = Verdict::Outcome::kDeadlock;
    if (state.activity == Activity::kSilent) {
      verdict.outcome = std::max(verdict.outcome, Verdict::Outcome::kStopped);
    } else {
      quiet = std::min(quiet.value_or(state.quiet), state.quiet);
    }
  }
  verdict.quiet = quiet.value_or(0s);
  verdict.causes = find_causes(job, graph);
  verdict.groups = group_ranks(job, true);
  if (verdict.groups.empty()) verdict.groups = group_ranks(job, false);
  return verdict;
}

std::vector<std::string> lines_of(const Verdict& verdict, const std::string& title) {
  std::vector<std::string> lines;
  for (const Cause& cause : verdict.causes) {
    if (lines.size() < kMostCausesShown) lines.push_back("Also: " + cause.text + '.');
  }
  const std::string label = verdict.outcome == Verdict::Outcome::kDeadlock  ? "Deadlock: "
                            : verdict.outcome == Verdict::Outcome::kStopped ? "Stuck: "
                                                                            : "Not stuck: ";
  if (lines.empty()) lines.emplace_back();
  lines.front() = label +
                  (verdict.causes.empty() ? "no rank is in a wait that cannot end"
                                          : verdict.causes.front().text) +
                  '.';
  lines.push_back(title +
                  (verdict.quiet >= WaitGraph::kLeastQuiet
                       ? ", in which no rank has moved for " + name_time(verdict.quiet)
                       : "") +
                  ':');
  std::size_t left_out = 0;
  for (std::size_t i = 0; i < verdict.groups.size(); ++i) {
    if (i < kMostGroupsShown || i + 1 == verdict.groups.size()) {
      lines.push_back("  " + verdict.groups[i].text);
    } else {
      left_out += verdict.groups[i].ranks.size();
    }
  }
  if (left_out != 0) lines.push_back("  and " + counted(left_out, "rank") + " in other states");
  return lines;
}

}  // namespace roceway::diagnosis
