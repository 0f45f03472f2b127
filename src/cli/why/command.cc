#include "cli/why/command.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "base/collective_tags.h"
#include "base/error.h"
#include "base/log.h"
#include "base/settings/setting_values.h"
#include "base/text.h"
#include "cli/common/json.h"
#include "cli/common/output.h"
#include "diagnosis/query_channel.h"
#include "diagnosis/verdict.h"
#include "statistics/reader.h"

namespace roceway::cli {
namespace {

constexpr int kStuckStatus = 3;
constexpr std::size_t kMostRanksTried = 3;

// The names in the JSON output, in the order of their enums.
constexpr std::array kOutcomeNames{"not_stuck", "stopped", "deadlock"};
constexpr std::array kCauseNames{
    "near_miss", "different_collectives", "lock",        "cycle",     "finalized", "no_sender",
    "stopped",   "outside_mpi",           "not_arrived", "in_transit"};
constexpr std::array kActivityNames{"silent",  "communicating", "outside_mpi",
                                    "polling", "waiting",       "finalizing"};
constexpr std::array kOperationNames{"receive", "send",  "probe", "transfer",
                                     "lock",    "fence", "epoch"};

template <typename Names, typename Enum>
const char* name_among(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

std::string title_of(const statistics::JobSample& job) {
  return "Job " + job.name + (job.batch_job.empty() ? "" : " (batch job " + job.batch_job + ')') +
         ", " + job.program + " with " + counted(job.size, "rank");
}

bool is_called(const statistics::JobSample& job, const std::string& word) {
  // Slurm's steps are named slurm.pmix.JOB.STEP.
  return word == job.name || word == job.batch_job || word == job.program ||
         "slurm.pmix." + word == job.name ||
         std::ranges::any_of(job.ranks, [&word](const statistics::RankSample& rank) {
           return word == std::to_string(rank.pid);
         });
}

// With `containers`, the sample has a job once for each host name.
std::vector<statistics::JobSample> choose_jobs(const WhyRequest& request) {
  statistics::Sample sample = statistics::take_sample(request.containers);
  for (const std::string& refusal : sample.refusals) report(refusal);
  const std::string word{bare_value(request.job)};
  std::vector<statistics::JobSample> chosen;
  std::vector<std::string> others;
  for (statistics::JobSample& job : sample.jobs) {
    const auto same = std::ranges::find_if(chosen, [&job](const statistics::JobSample& known) {
      return known.name == job.name && known.owner == job.owner;
    });
    if (same != chosen.end()) {
      same->ranks.insert(same->ranks.end(), job.ranks.begin(), job.ranks.end());
    } else if (word.empty() || is_called(job, word)) {
      chosen.push_back(std::move(job));
    } else {
      others.push_back(job.name + " (" + job.program + ')');
    }
  }
  if (!chosen.empty()) return chosen;
  if (others.empty()) {
    throw Error{"no job that this user may see runs on " + host_name() +
                "; ask on one of the job's hosts, as its user or as root"};
  }
  throw Error{"no job on " + host_name() + " is called " + quote(word) + "; it has " +
              listed(others)};
}

diagnosis::JobState ask_job(const statistics::JobSample& job) {
  std::size_t tried = 0;
  for (const statistics::RankSample& rank : job.ranks) {
    if (rank.stopped) continue;
    if (auto state = diagnosis::ask_rank(rank.pid, job.size)) return std::move(*state);
    if (++tried == kMostRanksTried) break;
  }
  const statistics::RankSample& first = job.ranks.front();
  if (tried == 0) {
    throw Error{"every rank of job " + job.name + " on " + job.host + " is stopped, such as rank " +
                std::to_string(first.rank) + " (process " + std::to_string(first.pid) +
                "); let them continue, or ask on another of its hosts"};
  }
  throw Error{"no rank of job " + job.name + " on " + job.host +
              " answers; it may be starting or ending, or be a stock UCX program, which cannot"};
}

Json ranks_as_json(const diagnosis::Ranks& ranks) {
  Json list = Json::array();
  for (const std::uint32_t rank : ranks) list.push(rank);
  return list;
}

Json operations_as_json(const std::vector<diagnosis::Operation>& operations) {
  using Kind = diagnosis::Operation::Kind;
  Json list = Json::array();
  for (const diagnosis::Operation& one : operations) {
    Json json = Json::object({{"kind", name_among(kOperationNames, one.kind)},
                              {"peer", one.peer < 0 ? Json{} : one.peer},
                              {"other_job", one.peer == diagnosis::kOtherJob}});
    if (one.kind <= Kind::kProbe) {
      json.set("tag", one.tag == diagnosis::kAny ? Json{} : one.tag);
      json.set("collective", is_collective_tag(one.tag) ? collective_name(one.tag) : Json{});
      json.set("communicator", one.context);
      json.set("bytes", one.bytes);
    } else if (one.kind == Kind::kLock) {
      json.set("exclusive", one.exclusive != 0);
    }
    list.push(json);
  }
  return list;
}

Json verdict_as_json(const statistics::JobSample& job, const diagnosis::JobState& states,
                     const diagnosis::Verdict& verdict) {
  Json causes = Json::array();
  for (const diagnosis::Cause& cause : verdict.causes) {
    causes.push(Json::object({{"kind", name_among(kCauseNames, cause.kind)},
                              {"text", cause.text},
                              {"ranks", ranks_as_json(cause.ranks)}}));
  }
  Json groups = Json::array();
  for (const diagnosis::Group& group : verdict.groups) {
    groups.push(Json::object({{"text", group.text}, {"ranks", ranks_as_json(group.ranks)}}));
  }
  Json ranks = Json::array();
  for (const diagnosis::RankState& state : states) {
    const bool known = !state.process.host.empty();
    ranks.push(Json::object({{"rank", state.rank},
                             {"host", Json::unless_empty(state.process.host)},
                             {"pid", known ? state.process.pid : Json{}},
                             {"activity", name_among(kActivityNames, state.activity)},
                             {"quiet_seconds", in_seconds(state.quiet)},
                             {"waits", operations_as_json(state.waits)},
                             {"near_misses", operations_as_json(state.queued)},
                             {"locks_held", operations_as_json(state.locks)}}));
  }
  return Json::object({{"job", job.name},
                       {"batch_job", Json::unless_empty(job.batch_job)},
                       {"program", job.program},
                       {"outcome", name_among(kOutcomeNames, verdict.outcome)},
                       {"quiet_seconds", in_seconds(verdict.quiet)},
                       {"causes", causes},
                       {"groups", groups},
                       {"stuck", ranks_as_json(verdict.stuck)},
                       {"ranks", ranks}});
}

}  // namespace

int run_why(const WhyRequest& request) {
  Json jobs = Json::array();
  bool any_stuck = false;
  bool any_failed = false;
  std::string gap;
  for (const statistics::JobSample& job : choose_jobs(request)) {
    diagnosis::JobState states;
    try {
      states = ask_job(job);
    } catch (const Error& error) {
      report(error.what());
      any_failed = true;
      continue;
    }
    const diagnosis::Verdict verdict = diagnosis::judge(states);
    any_stuck = any_stuck || verdict.outcome != diagnosis::Verdict::Outcome::kNotStuck;
    if (request.json) {
      jobs.push(verdict_as_json(job, states, verdict));
      continue;
    }
    std::string text = std::exchange(gap, "\n");
    for (const std::string& line : diagnosis::lines_of(verdict, title_of(job))) text += line + '\n';
    print(text);
  }
  if (request.json) print(Json::object({{"jobs", jobs}}).text());
  return any_stuck ? kStuckStatus : any_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace roceway::cli
